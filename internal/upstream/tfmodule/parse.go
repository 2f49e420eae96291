package tfmodule

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// parse reads a file in the syntax that its name says.
func parse(name string, text []byte) (hcl.Body, error) {
	if strings.HasSuffix(name, ".json") {
		return parseJSON(name, text)
	}
	if err := checkDepth(name, text); err != nil {
		return nil, err
	}
	file, found := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	if err := firstError(name, found); err != nil {
		return nil, err
	}
	return file.Body, nil
}

func parseJSON(name string, text []byte) (hcl.Body, error) {
	// The standard library bounds the depth, which HCL's parser does not.
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal(text, new(json.RawMessage)), &syntax) {
		line := 1 + bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n"))
		return nil, fault.Invalid("%s:%d: %w", name, line, syntax)
	}
	file, found := hcljson.Parse(text, name)
	if err := firstError(name, found); err != nil {
		return nil, err
	}
	return file.Body, nil
}

// HCL's parser recurses for each bracket and for most operators, and an overflow of the stack ends the process.
// So each token of an unfinished expression weighs one, and each open bracket more.
const (
	maxWeight     = 10_000
	bracketWeight = 50
	// The time to read a number grows with the square of its length.
	maxNumberLength = 1000
)

// level is a file, or the inside of a pair of brackets or quotes.
type level struct {
	closer hclsyntax.TokenType
	// outside is the weight of the levels around this one.
	outside int
	// byLine is true where the end of a line ends an expression.
	byLine bool
}

func checkDepth(name string, text []byte) error {
	tokens, found := hclsyntax.LexConfig(text, name, hcl.InitialPos)
	if err := firstError(name, found); err != nil {
		return err
	}
	levels := []level{{closer: hclsyntax.TokenNil, byLine: true}}
	weight := 0
	for i, token := range tokens {
		inner := levels[len(levels)-1]
		closer, opens := closerOf(token.Type)
		switch {
		case opens:
			byLine := token.Type == hclsyntax.TokenOBrace && !startsLoop(tokens[i+1:])
			weight += bracketWeight
			levels = append(levels, level{closer: closer, outside: weight, byLine: byLine})
		case token.Type == inner.closer && len(levels) > 1:
			weight = inner.outside - bracketWeight + 1
			levels = levels[:len(levels)-1]
		case token.Type == hclsyntax.TokenComma, inner.byLine && endsLine(token):
			weight = inner.outside
		case token.Type == hclsyntax.TokenNumberLit && len(token.Bytes) > maxNumberLength:
			return invalidAt(token.Range, "this number is too long")
		case token.Type != hclsyntax.TokenStringLit && !isBlank(token):
			weight++
		}
		if weight > maxWeight {
			return invalidAt(token.Range, "this expression is too long, or nested too deeply")
		}
	}
	return nil
}

func closerOf(opener hclsyntax.TokenType) (hclsyntax.TokenType, bool) {
	switch opener {
	case hclsyntax.TokenOBrace:
		return hclsyntax.TokenCBrace, true
	case hclsyntax.TokenOBrack:
		return hclsyntax.TokenCBrack, true
	case hclsyntax.TokenOParen:
		return hclsyntax.TokenCParen, true
	case hclsyntax.TokenOQuote:
		return hclsyntax.TokenCQuote, true
	case hclsyntax.TokenOHeredoc:
		return hclsyntax.TokenCHeredoc, true
	case hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
		return hclsyntax.TokenTemplateSeqEnd, true
	}
	return hclsyntax.TokenNil, false
}

func startsLoop(tokens hclsyntax.Tokens) bool {
	for _, token := range tokens {
		if !isBlank(token) {
			return string(token.Bytes) == "for"
		}
	}
	return false
}

func isBlank(token hclsyntax.Token) bool {
	return token.Type == hclsyntax.TokenNewline || token.Type == hclsyntax.TokenComment
}

func endsLine(token hclsyntax.Token) bool {
	return isBlank(token) && bytes.HasSuffix(token.Bytes, []byte("\n"))
}
