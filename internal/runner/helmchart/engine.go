package helmchart

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
)

const (
	maxDepth  = 1000
	maxOutput = 64 << 20
)

var (
	errTooDeep = errors.New("it includes itself without end")
	errTooLong = errors.New("its output is too large")
)

// engine runs the templates of a chart and its subcharts, which share one set of names.
type engine struct {
	set *template.Template
	// sources are the texts of the chart's own templates.
	sources []string
	// depth counts the calls of include and tpl that are under way.
	depth int
}

func newEngine() *engine {
	e := &engine{}
	e.set = template.New("chart").Option("missingkey=zero").Funcs(functions())
	e.set.Funcs(template.FuncMap{"include": e.include, "tpl": e.tpl})
	return e
}

// add parses a template. What it defines replaces any earlier definition.
func (e *engine) add(name, text string) error {
	e.sources = append(e.sources, text)
	_, err := e.set.New(name).Parse(text)
	return err
}

func (e *engine) render(name string, data any) (string, error) {
	text, err := e.include(name, data)
	return strings.ReplaceAll(text, "<no value>", ""), err
}

func (e *engine) include(name string, data any) (string, error) {
	if e.depth == maxDepth {
		return "", errTooDeep
	}
	e.depth++
	defer func() { e.depth-- }()
	var output boundedText
	err := e.set.ExecuteTemplate(&output, name, data)
	if errors.Is(err, errTooDeep) {
		// Each level would otherwise add its own words.
		return "", errTooDeep
	}
	return output.text.String(), err
}

// tpl renders text as a template. What that defines lasts only as long as the call.
func (e *engine) tpl(text string, data any) (string, error) {
	outer := e.set
	inner, err := outer.Clone()
	if err != nil {
		return "", err
	}
	e.set = inner
	defer func() { e.set = outer }()
	// An empty template does not replace another, so each depth has a name of its own.
	name := "tpl " + strconv.Itoa(e.depth)
	if _, err := inner.New(name).Parse(text); err != nil {
		return "", err
	}
	return e.render(name, data)
}

// explain says where and why a template failed. It takes only the place from the error, whose text may hold values.
func (e *engine) explain(name string, err error) string {
	sentence := name + " fails"
	line := regexp.MustCompile(`^template: ` + regexp.QuoteMeta(name) + `:(\d+):`).FindStringSubmatch(err.Error())
	if line != nil {
		sentence += " at line " + line[1]
	}
	for _, cause := range []error{errTooDeep, errTooLong} {
		if errors.Is(err, cause) {
			return fmt.Sprintf("%s: %v", sentence, cause)
		}
	}
	message, isRefusal := errors.AsType[refusal](err)
	if !isRefusal {
		return sentence
	}
	// A message that stands whole in the chart holds no value.
	literal := strconv.Quote(string(message))
	for _, source := range e.sources {
		if strings.Contains(source, literal) {
			return sentence + ": " + literal
		}
	}
	return sentence + ": " + message.Error()
}

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxOutput {
		return 0, errTooLong
	}
	return b.text.Write(p)
}
