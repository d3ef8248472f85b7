package fleet

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

// flakyServer breaks off each reading of a history one event later than the last.
type flakyServer struct {
	client.Client
	events         []*history.HistoryEvent
	readings, next int
}

func (s *flakyServer) GetWorkflowHistory(
	context.Context, string, string, bool, enums.HistoryEventFilterType,
) client.HistoryEventIterator {
	s.readings, s.next = s.readings+1, 0
	return s
}

func (s *flakyServer) HasNext() bool { return s.next < len(s.events) }

func (s *flakyServer) Next() (*history.HistoryEvent, error) {
	if s.next == s.readings {
		return nil, serviceerror.NewInvalidArgument("branch tokens don't match")
	}
	s.next++
	return s.events[s.next-1], nil
}

func TestEachEntryIsReadOnceThoughLongPollsBreak(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, want := new(flakyServer), []string{"0", "1", "2"}
		for i, task := range want {
			data, err := converter.GetDefaultDataConverter().ToPayloads(entry{Task: task})
			ok(t, err)
			server.events = append(server.events,
				&history.HistoryEvent{EventId: int64(i + 1), Attributes: &history.HistoryEvent_MarkerRecordedEventAttributes{
					MarkerRecordedEventAttributes: &history.MarkerRecordedEventAttributes{MarkerName: "SideEffect",
						Details: map[string]*common.Payloads{"data": data}},
				}})
		}
		server.events = append(server.events, &history.HistoryEvent{EventType: enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED})
		entries := make(chan entry, 10)
		reader := logReader{client: server, execution: "first", warn: func(text string) { t.Error(text) }}
		ok(t, reader.tail(t.Context(), entries))
		close(entries)
		var got []string
		for e := range entries {
			got = append(got, e.Task)
		}
		if !slices.Equal(got, want) {
			t.Errorf("read %v", got)
		}
	})
}
