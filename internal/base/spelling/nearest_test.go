package spelling

import "testing"

func TestHint(t *testing.T) {
	candidates := []string{"token:ci", "block", "unblock", "fetch", "block"}
	for text, want := range map[string]string{
		"blok":   "; the nearest: block",
		"nblock": "; the nearest: block, unblock",
		"CI":     "; the nearest: token:ci",
		"import": "",
	} {
		if got := Hint(text, candidates); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
