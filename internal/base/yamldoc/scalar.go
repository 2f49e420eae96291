package yamldoc

import (
	"regexp"
	"strconv"
	"strings"
)

// Dialect is a version of YAML. As components read them, the two differ in which words are booleans.
type Dialect int

// The dialects.
const (
	YAML11 Dialect = iota
	YAML12
)

// Bool reads the words that the dialect takes for true and false.
func (d Dialect) Bool(text string) (value, ok bool) {
	if d == YAML12 && !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
		return false, false
	}
	return Bool(text)
}

// Bool reads the words that YAML 1.1 takes for true and false.
func Bool(text string) (value, ok bool) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

var floatSyntax = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

// Number returns an unquoted scalar as a JSON number, if YAML 1.1 takes it for one.
func Number(text string) (string, bool) {
	if strings.HasPrefix(text, "_") {
		return "", false
	}
	text = strings.ReplaceAll(text, "_", "")
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return strconv.FormatInt(n, 10), true
	}
	if n, err := strconv.ParseUint(text, 0, 64); err == nil {
		return strconv.FormatUint(n, 10), true
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && floatSyntax.MatchString(text) {
		return strconv.FormatFloat(f, 'g', -1, 64), true
	}
	return "", false
}
