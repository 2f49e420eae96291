package textfile_test

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/textfile"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestASecretIsItsFileWithoutTheLineEnding(t *testing.T) {
	for text, want := range map[string]string{
		"s3":                       "s3",
		"s3\n":                     "s3",
		" s 3 \r\n\r\n":            " s 3 ",
		"\uFEFFs3\n":               "s3",
		"\xff\xfes\x003\x00\n\x00": "s3",
	} {
		path := tk.WriteFile(t, filepath.Join(t.TempDir(), "secret"), text)
		tk.Equal(t, strconv.Quote(text), tk.Must(textfile.ReadSecret(path)), want)
	}
}

func TestNoErrorShowsASecret(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{
		"hunter2": "there is no such file",
		dir:       "is a directory",
		tk.WriteFile(t, filepath.Join(dir, "empty"), " \n"):                            "empty is empty",
		tk.WriteFile(t, filepath.Join(dir, "lines"), "hunter2\nhunter2\n"):             "on one line",
		tk.WriteFile(t, filepath.Join(dir, "large"), strings.Repeat("hunter2", 10000)): "the secret alone",
	} {
		_, err := textfile.ReadSecret(path)
		tk.Equal(t, want+": invalid", errors.Is(err, fault.ErrInvalid), true)
		tk.Contains(t, err.Error(), want)
		tk.Lacks(t, err.Error(), "hunter2")
	}
}
