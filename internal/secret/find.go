package secret

import "strings"

// Find returns the known secrets that a text holds.
func (m *Masker) Find(text string) (found []string) {
	if m == nil {
		return nil
	}
	for _, value := range m.values {
		if strings.Contains(text, value) {
			found = append(found, value)
		}
	}
	return found
}
