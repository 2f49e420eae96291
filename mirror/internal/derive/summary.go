package derive

import (
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
)

const summaryFormat = 1

// summary is what a release's components link. They share most modules, so each is written once.
type summary struct {
	Format  int            `json:"format"`
	Modules []gobin.Module `json:"modules"`
	Builds  []build        `json:"builds"`
}

// build is a [gobin.Info] whose modules are places in the summary's list, and the contents that have it.
type build struct {
	Go       string            `json:"go"`
	Main     string            `json:"main"`
	Modules  []int32           `json:"modules"`
	Contents []artifact.Digest `json:"contents"`
}

func summarise(all links) summary {
	s := summary{Format: summaryFormat}
	modulePlaces := map[gobin.Module]int32{}
	buildPlaces := map[string]int{}
	for content, info := range all {
		b := build{Go: info.Go, Main: info.Main}
		for _, m := range info.Modules {
			if _, listed := modulePlaces[m]; !listed {
				modulePlaces[m] = int32(len(s.Modules))
				s.Modules = append(s.Modules, m)
			}
			b.Modules = append(b.Modules, modulePlaces[m])
		}
		identity := fmt.Sprintf("%q %q %d", b.Go, b.Main, b.Modules)
		if _, listed := buildPlaces[identity]; !listed {
			buildPlaces[identity] = len(s.Builds)
			s.Builds = append(s.Builds, b)
		}
		shared := &s.Builds[buildPlaces[identity]]
		shared.Contents = append(shared.Contents, content)
	}
	return s
}

// expand is the inverse of summarise. It gives nothing of a summary that is damaged, or of another format.
func (s summary) expand() links {
	all := links{}
	if s.Format != summaryFormat {
		return all
	}
	for _, b := range s.Builds {
		info := gobin.Info{Go: b.Go, Main: b.Main}
		for _, place := range b.Modules {
			if place < 0 || int(place) >= len(s.Modules) {
				return links{}
			}
			info.Modules = append(info.Modules, s.Modules[place])
		}
		for _, content := range b.Contents {
			all[content] = info
		}
	}
	return all
}
