package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestThePipelinesRunCommandsThatExist(t *testing.T) {
	step := regexp.MustCompile(`(?m)^ +- (?:run: )?planton (.+)$`)
	for _, file := range []string{"deploy/github-action/example-workflow.yml", "deploy/gitlab-ci.yml"} {
		text := string(tk.Must(os.ReadFile(filepath.Join(tk.Root(), file))))
		var names []string
		for _, match := range step.FindAllStringSubmatch(text, -1) {
			cmd, flags, err := newRoot().Find(strings.Fields(match[1]))
			tk.OK(t, err)
			tk.OK(t, cmd.ParseFlags(flags))
			names = append(names, cmd.Name())
			// A shell takes nothing that GitHub has pasted into its text.
			tk.Lacks(t, match[1], "${{")
		}
		tk.Equal(t, file, strings.Join(names, " "), "lock validate plan lock apply plan")
	}
}
