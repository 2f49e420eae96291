package textfile_test

import (
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/textfile"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAReaderGoesByTheMarkAlone(t *testing.T) {
	for data, want := range map[string]string{
		"":              "",
		"\uFEFFa":       "a",
		"\xFF\xFEa\x00": "a",
		"\xFE\xFF\x00a": "a",
		"a\x00\xFF":     "a\x00\xFF",
	} {
		got := tk.Must(io.ReadAll(textfile.NewReader(strings.NewReader(data))))
		tk.Equal(t, strconv.Quote(data), string(got), want)
	}
}

func TestGuessNeedsNoMark(t *testing.T) {
	for _, data := range []string{"a", "\uFEFFa", "\xFF\xFEa\x00", "\xFE\xFF\x00a", "a\x00", "\x00a"} {
		got, _ := textfile.Guess([]byte(data))
		tk.Equal(t, strconv.Quote(data), string(got), "a")
	}
}

func TestGuessSeesHalfACharacter(t *testing.T) {
	_, whole := textfile.Guess([]byte("a\x00b"))
	tk.Equal(t, "whole", whole, false)
}
