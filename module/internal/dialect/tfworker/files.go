package tfworker

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/dialect/importing"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/jinja"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// mergeFiles gives what stands under terraform in all the files that the option config_file lists, the later winning.
// The given file comes first, unless it is listed too.
func mergeFiles(top *document.Node, setting importing.Setting) (*document.Node, error) {
	t := importing.Translator{Setting: setting}
	given := tree.Resolved(tree.From(t.Current, top.File))
	var paths []string
	for _, list := range t.Strings(top.From("config_file", t.WorkerOptions["config_file"])) {
		for name := range strings.SplitSeq(list, ",") {
			paths = append(paths, tree.Resolved(t.Locate(top, name)))
		}
	}
	if !slices.Contains(paths, given) {
		paths = slices.Insert(paths, 0, given)
	}
	var roots []*document.Node
	for _, path := range paths {
		file := top
		if path != given && t.Err == nil {
			file, t.Err = readFurther(path, setting)
		}
		if t.Err == nil && !file.Get("terraform").IsMap() {
			t.Fail(cmp.Or(file.Get("terraform"), file), `terraform needs "definitions"`)
		}
		roots = append(roots, file.Get("terraform").AsPython())
	}
	return document.Merge(roots...), t.Err
}

func readFurther(path string, setting importing.Setting) (*document.Node, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("config_file: %w", err)
	}
	text := string(content)
	if setting.Render != nil && jinja.Needed(text) {
		var context map[string]any
		if err := jsonvalue.Convert(ContextOf(path, text, setting), &context); err != nil {
			return nil, err
		}
		text, err = setting.Render(path, text, context)
		if err != nil {
			return nil, err
		}
	}
	return document.Parse(path, []byte(text))
}
