package render

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// unsteady are the template functions that give another result each time.
const unsteady = "randAlphaNum|randAlpha|randNumeric|randAscii|randBytes|randInt|uuidv4|shuffle|now|bcrypt|htpasswd|encryptAES|genPrivateKey|" +
	"genCAWithKey|genCA|genSelfSignedCertWithKey|genSelfSignedCert|genSignedCertWithKey|genSignedCert"

const literal = `"(?:\\.|[^"\\])*"|` + "`[^`]*`" + `|/\*.*?\*/`

var (
	mentionsUnsteady = regexp.MustCompile(`\b(` + unsteady + `)\b`)
	actions          = regexp.MustCompile(`(?s)\{\{(?:` + literal + `|.)*?\}\}`)
	tokens           = regexp.MustCompile(`(?s)` + literal + `|[\w.$]+`)
)

// A generator makes each call of an unsteady function return what it did in earlier renders.
// A call is known by its file, the text of its line, what it is made for, its arguments, and how many like it came before.
type generator struct {
	originals, funcs map[string]any
	calls            map[string]int
	now              time.Time
	result           *Result
}

func newGenerator(before map[string][]byte, now int64, result *Result) *generator {
	g := &generator{originals: map[string]any{}, funcs: map[string]any{}, calls: map[string]int{}, now: time.Unix(now, 0), result: result}
	result.Generated = map[string][]byte{}
	maps.Copy(result.Generated, before)
	all := sprig.TxtFuncMap()
	for name := range strings.SplitSeq(unsteady, "|") {
		g.originals[name], g.funcs[name] = all[name], g.steady(name, all[name], false) // for templates in values
	}
	return g
}

// markCalls gives each call in a template a function of its own.
func (g *generator) markCalls(file string, text []byte) []byte {
	if !mentionsUnsteady.Match(text) {
		return text
	}
	var marked []byte
	done := 0
	for _, action := range actions.FindAllIndex(text, -1) {
		for _, token := range tokens.FindAllIndex(text[action[0]:action[1]], -1) {
			start, end := action[0]+token[0], action[0]+token[1]
			if original := g.originals[string(text[start:end])]; original != nil {
				line, _, _ := bytes.Cut(text[bytes.LastIndexByte(text[:start], '\n')+1:], []byte("\n"))
				name := fmt.Sprintf("%s_%.4x", text[start:end], sha256.Sum256(fmt.Append(bytes.TrimSpace(bytes.Clone(line)), file)))
				g.funcs[name] = g.steady(name, original, true)
				if name += " ."; reflect.TypeOf(original).NumIn() == 0 { // it may stand as an argument
					name = "(" + name + ")"
				}
				marked, done = append(append(marked, text[done:start]...), name...), end
			}
		}
	}
	return append(marked, text[done:]...)
}

// steady works by reflection, since sprig does not export the types of its certificates.
func (g *generator) steady(site string, original any, takesDot bool) any {
	f := reflect.ValueOf(original)
	signature := f.Type()
	if takesDot {
		signature = reflect.FuncOf(slices.AppendSeq([]reflect.Type{reflect.TypeFor[any]()}, signature.Ins()), slices.Collect(signature.Outs()), false)
	}
	return reflect.MakeFunc(signature, func(args []reflect.Value) []reflect.Value {
		var subject string
		if takesDot {
			subject, args = subjectOf(args[0].Interface()), args[1:]
		}
		call := fmt.Sprintf("%s-%.4x", site, sha256.Sum256(fmt.Appendf(nil, "%q%q", subject, fmt.Sprint(valuesOf(args)...))))
		g.calls[call]++
		key, stored := fmt.Sprint(call, "-", g.calls[call]), reflect.New(f.Type().Out(0))
		if json.Unmarshal(g.result.Generated[key], stored.Interface()) != nil || !g.keeps(g.result.Generated[key]) {
			results := f.Call(args)
			if len(results) > 1 && !results[1].IsNil() {
				return results
			}
			// The first use, too, gets it as it is stored: a string, a number, a time or a certificate.
			g.result.Generated[key], _ = json.Marshal(results[0].Interface())
			_ = json.Unmarshal(g.result.Generated[key], stored.Interface())
			g.keeps(g.result.Generated[key])
		}
		return []reflect.Value{stored.Elem(), reflect.Zero(reflect.TypeFor[error]())}[:f.Type().NumOut()]
	}).Interface()
}

// subjectOf tells apart the uses of one line, in a loop or a helper, by the strings that the template's dot holds directly.
// Counting them would not do: when one account is dropped, the next would get its password.
func subjectOf(dot any) string {
	names := map[string]string{}
	switch dot := dot.(type) {
	case string:
		return dot
	case map[string]any:
		for key, value := range dot {
			if text, ok := value.(string); ok {
				names[key] = text
			}
		}
	case []any:
		for i, value := range dot {
			if text, ok := value.(string); ok {
				names[strconv.Itoa(i)] = text
			}
		}
	}
	return fmt.Sprint(names)
}

func valuesOf(args []reflect.Value) (values []any) {
	for _, arg := range args {
		values = append(values, arg.Interface())
	}
	return values
}

// keeps reports whether a value is still good, and notes until when. A certificate is good for two thirds of its life.
func (g *generator) keeps(value []byte) bool {
	var pair struct{ Cert string }
	_ = json.Unmarshal(value, &pair) // anything else is good for ever
	block, _ := pem.Decode([]byte(pair.Cert))
	if block == nil {
		return true
	}
	cert, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return false
	}
	due := cert.NotAfter.Add(-cert.NotAfter.Sub(cert.NotBefore) / 3)
	if due.After(g.now) && (g.result.RenewAt.IsZero() || due.Before(g.result.RenewAt)) {
		g.result.RenewAt = due
	}
	return due.After(g.now)
}
