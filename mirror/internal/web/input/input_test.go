package input_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/types/descriptorpb"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/input"
)

// localSite returns the example's schema, with more in its spec. That is the text form of a message's descriptor.
func localSite(t *testing.T, more string) *schema.Schema {
	shared, own := generation.Current.Files()
	var added descriptorpb.DescriptorProto
	more = strings.ReplaceAll(more, "PACKAGE", "."+own.GetPackage())
	tk.OK(t, prototext.Unmarshal([]byte(more), &added))
	for _, message := range own.GetMessageType() {
		if message.GetName() == "LocalSiteSpec" {
			message.Field = append(message.Field, added.GetField()...)
			message.Options = added.GetOptions()
		}
	}
	path := tk.WriteFile(t, filepath.Join(t.TempDir(), "set"), generation.Set(shared, own))
	return tk.Must(schema.LoadDerived(path, "localsite"))
}

// field is one called "more", with a type and rules.
func field(typ, rules string) string {
	return fmt.Sprintf(`field {name: "more" number: 100 %s options {[buf.validate.field] {%s}}}`, typ, rules)
}

const (
	text    = "type: TYPE_STRING"
	number  = "type: TYPE_INT32"
	theme   = `type: TYPE_ENUM type_name: "PACKAGE.Theme"`
	page    = `type: TYPE_MESSAGE type_name: "PACKAGE.Page"`
	mapping = `type: TYPE_MESSAGE type_name: ".google.protobuf.Struct"`
	several = "label: LABEL_REPEATED "
)

func TestTheStarterHasOnlyWhatIsRequired(t *testing.T) {
	starter := tk.Must(input.Start(localSite(t, ""), "v1.0.0", "unused/v1"))
	const want = `apiVersion: example.planton.dev/v1alpha1
kind: LocalSite
metadata:
  name: example
spec:
  directory: /tmp/example
`
	tk.Equal(t, "the manifest", starter.YAML, want)
	tk.Equal(t, "problems", len(starter.Problems), 0)
}

func TestTheStarterMeetsEachSortOfRule(t *testing.T) {
	const onSpec = `options {[buf.validate.message] {cel {id: "a" message: "b" expression: %q}}}`
	needsFooter, needsMore := fmt.Sprintf(onSpec, "has(this.footer)"), fmt.Sprintf(onSpec, "this.more == 'TCP'")
	for more, want := range map[string]string{
		field(text, `string {pattern: "^sg-[0-9a-f]{8}$"}`):                      "more: sg-aaaaaaaa",
		field(text, `required: true string {in: ["true", "b"]}`):                 `more: "true"`,
		field(text, `string {ipv4_prefix: true}`):                                "more: 10.0.0.0/16",
		field(text, `string {len: 40}`):                                          "more: " + strings.Repeat("x", 40),
		field(text, `cel {id: "a" message: "b" expression: "this in ['Fast']"}`): "more: Fast",
		field(number, `int32 {gt: 5000}`):                                        "more: 5001",
		field(theme, `enum {not_in: [0, 1]}`):                                    "more: dark",
		field(several+text, `repeated {min_items: 2 unique: true}`):              "- example.com",
		field(several+page, `repeated {min_items: 1}`):                           "- name: example",
		field(mapping, "required: true"):                                         "more: {}",
		field(number, `cel {id: "a" message: "b" expression: "this in [500]"}`):  "more: 500",
		field(text, "") + needsMore:                                              "more: TCP",
		needsFooter:                                                              "footer: {}",
	} {
		starter := tk.Must(input.Start(localSite(t, more), "v1.0.0", ""))
		tk.Contains(t, starter.YAML, want)
		tk.Equal(t, "the problems with "+more, fmt.Sprint(starter.Problems), "[]")
	}
}

func TestTheStarterSaysWhatItCannotMeet(t *testing.T) {
	impossible := field(text, `cel {id: "a" message: "must be the right one" expression: "size(this) == 77"}`)
	starter := tk.Must(input.Start(localSite(t, impossible), "v1.0.0", ""))
	tk.Equal(t, "the problems", fmt.Sprint(starter.Problems), "[spec.more: must be the right one]")
}

func TestFieldsAreShownAsTheyAreWritten(t *testing.T) {
	itself := field(several+`type: TYPE_MESSAGE type_name: "PACKAGE.LocalSiteSpec"`, "")
	rows := map[string]string{}
	for _, f := range input.Describe(localSite(t, itself)).Fields {
		rows[f.Parent+f.Name] = fmt.Sprint(f.Type, "|", f.Required, "|", f.Default, "|", f.Values, f.Rules)
	}
	for path, want := range map[string]string{
		"spec.directory":     "string|true||[] [must be an absolute path]",
		"spec.theme":         "string|false|light|[light dark] []",
		"spec.headers.<key>": "map from string to string|false||[] []",
		"spec.pages[]":       "list of object|false||[] []",
		"spec.pages[].body":  "string|false||[] [its default, unused, is not applied inside a list or a map]",
		"spec.pages[].name":  "string|true||[] [must match ^[a-z][a-z0-9-]*$]",
		"spec.extra":         "any mapping|false||[] []",
		"spec.more[]":        "list of object|false||[] []",
		"spec.more[].title":  "",
	} {
		tk.Equal(t, path, rows[path], want)
	}
}

func TestOnlyValuesThatTheRulesAllowAreListed(t *testing.T) {
	for _, rules := range []string{"enum {in: [2]}", "enum {not_in: [1]}"} {
		fields := input.Describe(localSite(t, field(theme, rules))).Fields
		tk.Equal(t, "the values with "+rules, fmt.Sprint(fields[len(fields)-1].Values), "[dark]")
	}
}

func TestAllowedValuesAreListedOnce(t *testing.T) {
	for more, want := range map[string]string{
		field(theme, "enum {in: [1, 2]}"):                         "[light dark] []",
		field(several+theme, "repeated {items {enum {in: [2]}}}"): "[dark] []",
		field(text, `string {in: ["a"]}`):                         `[] [must be one of "a"]`,
	} {
		fields := input.Describe(localSite(t, more)).Fields
		last := fields[len(fields)-1]
		tk.Equal(t, more, fmt.Sprint(last.Values, last.Rules), want)
	}
}
