package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// responses is a request to the Responses API.
type responses struct {
	Instructions    string
	Input           []responseItem
	Tools           []responseTool
	Reasoning       struct{ Effort string }
	Store           *bool
	Include         []string
	MaxOutputTokens *int `json:"max_output_tokens"`

	// namespaces holds the namespace of each tool that has one. A script calls it NAMESPACE__NAME.
	namespaces map[string]string
}

type responseTool struct {
	Type, Name string
	Parameters json.RawMessage
	Tools      []responseTool // of a namespace
}

type responseItem struct {
	Type, ID, Role           string
	Content, Summary, Output parts
	EncryptedContent         string `json:"encrypted_content"`
	CallID                   string `json:"call_id"`
	Name, Arguments          string
	Tools                    []responseTool
}

// reasoned begins the id of a call that followed a reasoning item, and so needs it.
const reasoned = "fc_r"

func (q *responses) check(r *Request) error {
	r.System = q.Instructions
	if err := r.setEffort(q.Reasoning.Effort); err != nil {
		return err
	}
	if q.Store == nil || *q.Store {
		return invalid("store must be false: this organization retains no data.")
	}
	if q.MaxOutputTokens != nil {
		r.MaxTokens = *q.MaxOutputTokens
		if r.MaxTokens < 16 {
			return invalid("Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.")
		}
	}
	q.namespaces = map[string]string{}
	if err := q.addTools(r, "", q.Tools); err != nil {
		return err
	}
	var lastReasoning string
	for i, item := range q.Input {
		switch {
		case item.Type == "additional_tools":
			if err := q.addTools(r, "", item.Tools); err != nil {
				return err
			}
			continue
		case len(item.CallID) > 64:
			return invalid("Invalid 'input[%d].call_id': string too long. Expected a string with maximum length 64.", i)
		case item.Type == "reasoning":
			lastReasoning = strings.TrimPrefix(item.ID, "rs_")
		case strings.HasPrefix(item.ID, reasoned) && (lastReasoning == "" || !strings.HasSuffix(item.ID, lastReasoning)):
			return invalid("Item '%s' of type 'function_call' was provided without its required 'reasoning' item.", item.ID)
		}
		if err := item.addTo(r); err != nil {
			return err
		}
	}
	return nil
}

func (q *responses) addTools(r *Request, namespace string, tools []responseTool) error {
	for _, tool := range tools {
		name := tool.Name
		if namespace != "" {
			name = namespace + "__" + name
			q.namespaces[name] = namespace
		}
		var err error
		switch tool.Type {
		case "namespace":
			err = q.addTools(r, name, tool.Tools)
		case "custom", "tool_search": // These have no schema, and no script calls them.
		default:
			err = r.addTool(name, tool.Parameters)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nameOf returns the members that name a tool in a call.
func (q *responses) nameOf(tool string) string {
	if namespace := q.namespaces[tool]; namespace != "" {
		return `"namespace":` + quote(namespace) + `,"name":` + quote(strings.TrimPrefix(tool, namespace+"__"))
	}
	return `"name":` + quote(tool)
}

func (item *responseItem) addTo(r *Request) error {
	// Output items in a row are one turn of the model.
	assistant := func() *Message {
		if n := len(r.Messages); n == 0 || r.Messages[n-1].Role != "assistant" {
			r.Messages = append(r.Messages, Message{Role: "assistant"})
		}
		return &r.Messages[len(r.Messages)-1]
	}
	wrongPart := "output_text"
	if item.Role == "assistant" {
		wrongPart = "input_text"
	}
	switch {
	case len(item.Content) > 0 && item.Content[0].Type == wrongPart:
		return invalid("Invalid value: '%s' in a message of role '%s'.", wrongPart, item.Role)
	case item.Type == "reasoning" && item.EncryptedContent == "":
		return &refusal{http.StatusNotFound, "invalid_request_error",
			fmt.Sprintf("Item with id '%s' not found. Items are not persisted when `store` is set to false.", item.ID)}
	case item.Type == "reasoning" && item.EncryptedContent != digest(r.Provider, item.ID):
		return &refusal{http.StatusBadRequest, "invalid_encrypted_content",
			fmt.Sprintf("The encrypted content for item %s could not be verified.", item.ID)}
	case item.Type == "reasoning" && item.Summary == nil:
		return invalid("Missing required parameter: 'summary'.")
	case item.Type == "reasoning":
		assistant().Reasoning += item.Summary.String()
	case item.Type == "function_call":
		m := assistant()
		m.Calls, m.callIDs = append(m.Calls, Call{item.Name, item.Arguments}), append(m.callIDs, item.CallID)
	case item.Type == "function_call_output":
		r.Messages = append(r.Messages, Message{Role: "tool", Text: item.Output.String(), callIDs: []string{item.CallID}})
	case item.Role == "assistant":
		assistant().Text += item.Content.String()
	case item.Role == "user":
		r.Messages = append(r.Messages, Message{Role: "user", Text: item.Content.String()})
	case item.Role == "system" || item.Role == "developer":
		r.System += item.Content.String()
	default:
		return invalid("Invalid input item of type %q and role %q.", item.Type, item.Role)
	}
	return nil
}

func (q *responses) reply(r *Request, turn *Turn, usage Usage) events {
	var out events
	var output []string
	id := digest(r.Body)
	// item streams one output item: its first form, the text as deltas, its final form.
	item := func(itemID, first, deltaEvent, text, final string) {
		index := len(output)
		out.named("response.output_item.added", `,"output_index":%d,"item":{"id":%q,%s}`, index, itemID, first)
		for _, piece := range fragments(text) {
			out.named(deltaEvent, `,"item_id":%q,"output_index":%d,"delta":%s`, itemID, index, piece)
		}
		output = append(output, fmt.Sprintf(`{"id":%q,%s}`, itemID, final))
		out.named("response.output_item.done", `,"output_index":%d,"item":%s`, index, output[index])
	}
	out.named("response.created", `,"response":{"id":"resp_%s","status":"in_progress","error":null,"output":[]}`, id)
	callPrefix := "fc_"
	if r.Effort != "off" {
		callPrefix = reasoned
		item("rs_"+id, `"type":"reasoning","encrypted_content":"unfinished","summary":[]`,
			"response.reasoning_summary_text.delta", turn.Reasoning, q.reasoningItem(r, "rs_"+id, turn.Reasoning))
	}
	if turn.Text != "" {
		item("msg_"+id, `"type":"message","status":"in_progress","role":"assistant","content":[]`,
			"response.output_text.delta", turn.Text,
			`"type":"message","status":"completed","role":"assistant","content":[{"type":"output_text",`+
				`"annotations":[],"text":`+quote(turn.Text)+`}]`)
	}
	for i, call := range turn.Calls {
		head := fmt.Sprintf(`"type":"function_call","call_id":"call_%02d_%s",%s`, i, id, q.nameOf(call.Name))
		item(fmt.Sprintf("%s%02d%s", callPrefix, i, id), head+`,"status":"in_progress","arguments":""`,
			"response.function_call_arguments.delta", call.Arguments,
			head+`,"status":"completed","arguments":`+quote(call.Arguments))
	}
	status, details := "completed", "null"
	if turn.Length {
		status, details = "incomplete", `{"reason":"max_output_tokens"}`
	}
	out.named("response."+status,
		`,"response":{"id":"resp_%s","status":%q,"error":null,"incomplete_details":%s,"model":%s,"output":[%s],`+
			`"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		id, status, details, quote(r.Model), strings.Join(output, ","), usage.Input, usage.Cached, usage.Output,
		usage.Input+usage.Output)
	return out
}

func (q *responses) reasoningItem(r *Request, id, summary string) string {
	members := `"type":"reasoning","summary":[]`
	if summary != "" {
		members = `"type":"reasoning","summary":[{"type":"summary_text","text":` + quote(summary) + `}]`
	}
	if slices.Contains(q.Include, "reasoning.encrypted_content") {
		members += `,"encrypted_content":` + quote(digest(r.Provider, id))
	}
	return members
}
