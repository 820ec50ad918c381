package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// This file reads manifests. Its errors give a file and a line, and never quote the text, which may be a Secret's.

// A place is a line of a file.
type place struct {
	file string
	line int
}

func (p place) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// A manifest is an object, and where it was read.
type manifest struct {
	*unstructured.Unstructured
	from place
}

// A document is the text between two separators.
type document struct {
	place
	text []byte
}

var (
	newline   = []byte("\n")
	lineEnds  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	separator = regexp.MustCompile(`^(---|\.\.\.|%YAML .*)(\s|$)`)
)

// plainText returns UTF-8 with no BOM, and LF for line ends.
func plainText(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return []byte(lineEnds.Replace(string(data))), err
}

// split returns the documents that have more than comments, each from its first line of content.
func split(file string, data []byte) ([]document, error) {
	data, err := plainText(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var docs []document
	at, within := place{file: file}, false
	for line := range bytes.Lines(data) {
		if at.line++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("%s: this is not UTF-8: save the file as that", at)
		}
		line = bytes.TrimPrefix(line, []byte("\ufeff")) // where files were joined
		if mark := separator.Find(line); mark != nil {
			line, within = line[len(mark):], false
		}
		if content := bytes.TrimSpace(line); !within && len(content) > 0 && content[0] != '#' {
			docs, within = append(docs, document{place: at}), true
		}
		if within {
			docs[len(docs)-1].text = append(docs[len(docs)-1].text, line...)
		}
	}
	return docs, nil
}

func (d document) at(offset int64) place {
	return place{d.file, d.line + bytes.Count(d.text[:offset], newline)}
}

var (
	// Only a syntax error is of this form, and its words are the parser's own.
	yamlSyntax = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not|could not|found|mapping|block|control) .*)$`)
	// These come with the number of the line before.
	yamlEarly = regexp.MustCompile(`^did not find expected (key|node content|'-'|',')`)
	yamlLine  = regexp.MustCompile(`^yaml: unmarshal errors:\s+line (\d+):`)
)

// yamlError places a parser's error in the file. One that may quote the text gives way to otherwise.
func (d document) yamlError(err error, otherwise string) error {
	line, problem := 0, otherwise
	if m := yamlSyntax.FindStringSubmatch(err.Error()); m != nil {
		line, _ = strconv.Atoi(m[1]) // the first line has no number
		if problem = m[2]; yamlEarly.MatchString(problem) {
			line++
		} else if strings.HasSuffix(problem, "cannot start any token") {
			problem += ", such as a tab or a backtick"
		}
	} else if m := yamlLine.FindStringSubmatch(err.Error()); m != nil {
		line, _ = strconv.Atoi(m[1])
	}
	return fmt.Errorf("%s: %s", place{d.file, d.line + max(line-1, 0)}, problem)
}

// parse returns a file's objects, with lists flattened.
func parse(file string, data []byte) (objects []manifest, err error) {
	docs, err := split(file, data)
	if err != nil {
		return nil, err
	}
	for _, doc := range docs {
		if objects, err = doc.appendTo(objects); err == nil {
			continue
		}
		if action := templateAction.FindSubmatchIndex(doc.text); action != nil {
			return nil, fmt.Errorf("%s: this is a Go template, and only a chart's are rendered: publish the rendered file, or a chart", doc.at(int64(action[2])))
		}
		return nil, err
	}
	return objects, nil
}

// templateAction matches one that stands where YAML expects a key or a value.
var templateAction = regexp.MustCompile(`(?m)^[ -]*(?:[\w./-]+: +)?(\{\{)[- ]*[.$a-z]`)

func (d document) appendTo(objects []manifest) ([]manifest, error) {
	values, err := d.toJSON()
	if err != nil {
		return nil, err
	}
	for _, v := range values {
		value, err := decodeJSON(v.text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.place, err)
		}
		if objects, err = appendObjects(objects, value, v.place); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// decodeJSON keeps whole numbers whole, as Unstructured needs them.
func decodeJSON(text []byte) (value any, _ error) {
	if utiljson.Unmarshal(text, &value) != nil {
		return nil, errors.New("this is not JSON that Kubernetes can read")
	}
	return value, nil
}

var (
	jsonStart = regexp.MustCompile(`^[\s\[]*\{\s*"`)
	topKind   = regexp.MustCompile(`(?m)^kind:`)
)

// toJSON returns the document's values: one of YAML, or any number of JSON.
func (d document) toJSON() (values []document, err error) {
	if !jsonStart.Match(d.text) {
		// YAML would let the second object's keys replace the first's.
		if kinds := topKind.FindAllIndex(d.text, 2); len(kinds) > 1 {
			return nil, fmt.Errorf("%s: a second kind in one document: put a line of --- between objects", d.at(int64(kinds[1][0])))
		}
		text, err := yaml.YAMLToJSON(d.text)
		if err != nil {
			return nil, d.yamlError(err, "the document has an alias, tag or key that is not valid")
		}
		return []document{{d.place, text}}, nil
	}
	for stream := json.NewDecoder(bytes.NewReader(d.text)); ; {
		var value json.RawMessage
		err := stream.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		tail := d.text[stream.InputOffset():]
		if err == nil {
			values = append(values, document{d.at(stream.InputOffset() - int64(len(value))), value})
			continue
		}
		if len(values) > 0 && onlyComments.Match(tail) {
			return values, nil
		}
		offset := int64(len(bytes.TrimRight(d.text, "\n")))
		// A stream's own offsets leave out the space between values.
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(tail, &value)); ok {
			offset = min(offset, stream.InputOffset()+max(syntax.Offset-1, 0))
		}
		return nil, fmt.Errorf("%s: this is not valid JSON", d.at(offset))
	}
}

var onlyComments = regexp.MustCompile(`^(\s*#.*)*\s*$`)

func appendObjects(objects []manifest, value any, from place) (_ []manifest, err error) {
	fields, isMap := value.(map[string]any)
	obj := &unstructured.Unstructured{Object: fields}
	if items, ok := fields["items"]; ok && strings.HasSuffix(obj.GetKind(), "List") && (obj.GetKind() == "List" || obj.GetName() == "") {
		return appendObjects(objects, items, from)
	}
	if obj.GetName() == "" && obj.GetGenerateName() != "" && obj.GetAnnotations()["helm.sh/hook"] != "" {
		obj.SetName(obj.GetGenerateName() + "hook") // it is made anew for each release
	}
	switch items, isList := value.([]any); {
	case value == nil, isMap && len(fields) == 0:
		return objects, nil
	case isList:
		for _, item := range items {
			if objects, err = appendObjects(objects, item, from); err != nil {
				return nil, err
			}
		}
		return objects, nil
	case obj.GroupVersionKind().Kind == "" || obj.GroupVersionKind().Version == "":
		return nil, fmt.Errorf("%s: this is not a Kubernetes object: it needs apiVersion and kind", from)
	case obj.GetName() == "":
		return nil, fmt.Errorf("%s: the object needs a string in metadata.name", from)
	}
	// Unstructured's getters would take these for absent.
	metadata, _ := fields["metadata"].(map[string]any)
	if _, ok := metadata["namespace"].(string); !ok && metadata["namespace"] != nil {
		return nil, fmt.Errorf("%s: metadata.namespace must be a string: put it in quotes", from)
	}
	// Such an object could never be looked up, so it would never leave the inventory.
	if len(rest.IsValidPathSegmentName(obj.GetName()))+len(rest.IsValidPathSegmentName(obj.GetNamespace())) > 0 {
		return nil, fmt.Errorf("%s: metadata.name and metadata.namespace may not have '/' or '%%', or be '.' or '..'", from)
	}
	for _, field := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedNullCoercingStringMap(metadata, field); err != nil {
			return nil, fmt.Errorf("%s: metadata.%s must have only strings: put numbers, true and false in quotes", from, field)
		}
	}
	return append(objects, manifest{obj, from}), nil
}
