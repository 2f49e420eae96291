package setting_test

import (
	"fmt"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

type entry struct {
	Name string `yaml:"name"`
}

type config struct {
	Listen  string      `yaml:"listen" default:"here" doc:"Where."`
	Parent  setting.URL `yaml:"parent"`
	Cache   units.Size  `yaml:"cache" default:"1KiB"`
	Keep    int         `yaml:"keep"`
	Offline bool        `yaml:"offline"`
	Token   string      `yaml:"token" secret:"true"`
	Allow   []string    `yaml:"allow" default:"a,b"`
	Entries []entry     `yaml:"entries"`
}

func TestDescribeReadsTheTagsAndTypes(t *testing.T) {
	want := []setting.Setting{
		{Key: "listen", Type: "text", Default: "here", Doc: "Where."},
		{Key: "parent", Type: "URL"},
		{Key: "cache", Type: "size", Default: "1KiB"},
		{Key: "keep", Type: "number"},
		{Key: "offline", Type: "boolean"},
		{Key: "token", Type: "text", Secret: true},
		{Key: "allow", Type: "list", Default: "a,b", Repeated: true},
		{Key: "entries", Type: "list", Repeated: true, Fields: []setting.Setting{{Key: "name", Type: "text"}}},
	}
	tk.Equal(t, "the settings", fmt.Sprintf("%+v", setting.Describe[config]()), fmt.Sprintf("%+v", want))
}

func TestDefaultsAreParsedAsValuesAre(t *testing.T) {
	c := setting.Defaults[config]()
	tk.Equal(t, "a size", c.Cache, 1024)
	tk.Equal(t, "a list", fmt.Sprint(c.Allow), "[a b]")
}

func TestAListIsReplacedAndLosesItsBlanks(t *testing.T) {
	c := setting.Defaults[config]()
	tk.OK(t, setting.Apply(c, map[string]string{"allow": " c, ,d,"}))
	tk.Equal(t, "the list", fmt.Sprintf("%q", c.Allow), `["c" "d"]`)
}

func TestApplyNamesTheKeyOfWhatIsWrong(t *testing.T) {
	for key, want := range map[string]string{
		"keep":    `keep: "x" is not a whole number`,
		"cache":   `cache: "x" is not a size`,
		"parent":  "parent: write a URL",
		"entries": `"entries" is not a setting that takes text`,
		"other":   `"other" is not a setting that takes text`,
	} {
		tk.Is(t, setting.Apply(&config{}, map[string]string{key: "x"}), fault.ErrInvalid, want)
	}
}

func TestOnlyHTTPURLsPassAndAWrongOneIsNotShown(t *testing.T) {
	tk.OK(t, setting.CheckURLs("parent", []string{"", "http://a.test", "https://a.test/path"}))
	for _, text := range []string{"a.test", "https://", "ftp://user:secret@a.test", "https://%zz"} {
		err := setting.CheckURLs("parent", []string{text})
		tk.Equal(t, text, fmt.Sprint(err), "parent: write a URL that starts with https:// or http://")
	}
}
