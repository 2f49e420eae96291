package evaluate

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func stringFunctions() map[string]function.Function {
	return map[string]function.Function{
		"base64decode": stringFunction(decodeBase64),
		"base64encode": infallible(encodeBase64),
		"basename":     infallible(path.Base),
		"dirname":      infallible(path.Dir),
		"endswith":     predicate(strings.HasSuffix),
		"replace":      newFunction(cty.String, replace, cty.String, cty.String, cty.String),
		"sha256":       infallible(hexSHA256),
		"startswith":   predicate(strings.HasPrefix),
		"strcontains":  predicate(strings.Contains),
		"urlencode":    infallible(url.QueryEscape),
	}
}

func stringFunction(run func(string) (string, error)) function.Function {
	return newFunction(cty.String, func(args []cty.Value) (cty.Value, error) {
		text, err := run(args[0].AsString())
		return cty.StringVal(text), err
	}, cty.String)
}

func infallible(run func(string) string) function.Function {
	return stringFunction(func(text string) (string, error) { return run(text), nil })
}

func predicate(holds func(text, part string) bool) function.Function {
	return newFunction(cty.Bool, func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(holds(args[0].AsString(), args[1].AsString())), nil
	}, cty.String, cty.String)
}

func encodeBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func decodeBase64(text string) (string, error) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", err
	}
	if !utf8.Valid(decoded) {
		return "", errNotText
	}
	return string(decoded), nil
}

func hexSHA256(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// replace takes what is between two slashes for a regular expression.
func replace(args []cty.Value) (cty.Value, error) {
	old := args[1].AsString()
	if len(old) > 1 && strings.HasPrefix(old, "/") && strings.HasSuffix(old, "/") {
		return stdlib.RegexReplace(args[0], cty.StringVal(old[1:len(old)-1]), args[2])
	}
	return stdlib.Replace(args[0], args[1], args[2])
}
