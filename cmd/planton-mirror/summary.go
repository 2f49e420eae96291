package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
)

// summary is how export and inspect print a bundle. The inventory is embedded so that its JSON is not nested.
type summary struct {
	ID    string   `json:"id,omitempty"`
	Size  int64    `json:"size"`
	Files []string `json:"files,omitempty"`
	*bundle.Inventory
}

func newSummary(inv *bundle.Inventory, files []string) summary {
	return summary{ID: inv.ID, Size: inv.Size(), Files: files, Inventory: inv}
}

func (b summary) print(asJSON bool, verb string) error {
	if asJSON {
		return cli.PrintJSON(b)
	}
	forms := map[artifact.Blob]string{}
	carried := map[artifact.Blob]int64{}
	for _, o := range b.Objects {
		if !o.IsFile() {
			forms[o.Content] = o.Encoding
		}
		carried[o.Named()] += o.Size
	}
	err := cli.Table(false, "NAME\tPUBLISHED\tCARRIED\tAS", b.Records, func(r artifact.Record) []string {
		form := cmp.Or(forms[r.Content], "already there")
		return []string{r.Name.String(), units.Bytes(r.Original.Size), units.Bytes(carried[r.Content]), form}
	})
	if err != nil {
		return err
	}
	for _, id := range b.requiredBundles() {
		fmt.Println("Builds on the bundle", cli.Printable(id))
	}
	title := strings.TrimSpace(strings.Join(append([]string{verb, b.ID}, b.Files...), " ")) // a dry run has no id
	fmt.Printf("%s: %d names, %d decisions, %s\n", title, len(b.Records), len(b.Events), units.Bytes(b.Size))
	return nil
}

func (b summary) requiredBundles() (ids []string) {
	for _, h := range b.Earlier {
		if h.Required && h.Bundle != "" && !slices.Contains(ids, h.Bundle) {
			ids = append(ids, h.Bundle)
		}
	}
	return ids
}
