// Package extravars finds the extra variables that a run would ignore. A default in the file would hide such a slip.
package extravars

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tfgate/tfgate/module/internal/suggest"
)

// Given is the extra variables of one run.
type Given struct {
	// Values holds them all, before any Jinja.
	Values map[string]any
	// Meant names those that can only be for this run. The others are in a file that may serve other playbooks too.
	Meant []string
}

// Reader is what may use them.
type Reader struct {
	// File is a deployment file, if the run has one.
	File string `json:"file"`
	// Takes names a playbook's own variables, and RoleTakes its role's.
	Takes     []string `json:"takes"`
	RoleTakes []string `json:"role_takes"`
	// Others holds the texts of the run's other variables, which may refer to these.
	Others []string `json:"others"`
}

// OnCommandLine reads the values of --extra-vars as Ansible does. That reports what is wrong with one.
func OnCommandLine(arguments []string) Given {
	given := Given{Values: map[string]any{}}
	for _, argument := range arguments {
		values := map[string]any{}
		path, isFile := strings.CutPrefix(argument, "@")
		switch {
		case isFile:
			content, _ := os.ReadFile(path)
			_ = yaml.Unmarshal(content, &values)
		case strings.HasPrefix(argument, "{"):
			_ = yaml.Unmarshal([]byte(argument), &values)
		default:
			words := strings.Fields(quotedOrJinja.ReplaceAllString(argument, ""))
			for _, word := range words {
				if name, _, isPair := strings.Cut(word, "="); isPair && isName.MatchString(name) {
					values[name] = argument
				}
			}
		}
		maps.Copy(given.Values, values)
		if !isFile {
			given.Meant = slices.AppendSeq(given.Meant, maps.Keys(values))
		}
	}
	return given
}

var (
	// These are Ansible's own, those of the programs that start it, and those of our role that installs Terraform.
	isFree = regexp.MustCompile(`^(ansible|awx|tower|semaphore|terraform_install)_`)
	// In a shared file, a plain word such as "state" may be another role's. Only these would widen the run.
	narrows       = regexp.MustCompile(`^(environments|stacks|targets|project_path|plan_(file|dir|digest))$`)
	isName        = regexp.MustCompile(`^[\w.-]+$`)
	quotedOrJinja = regexp.MustCompile(`(?s)"(\\.|[^"\\])*"|'[^']*'|\{[{%].*?[%}]\}`)
	prefix        = regexp.MustCompile(`^(tf|terraform_stacks|terraform_gitops|terraform)_`)
)

// Unused gives a sentence for each variable that the reader has no use for.
func (g Given) Unused(reader Reader) (complaints []string) {
	if len(g.Values) == 0 {
		return nil
	}
	text := readJinja(reader.File)
	known := slices.Concat(reader.Takes, reader.RoleTakes)
	used := slices.Concat(known, text.names, namesIn(fmt.Sprint(g.Values, reader.Others)))
	unfilled := slices.DeleteFunc(slices.Clone(text.variables), func(name string) bool {
		_, isGiven := g.Values[name]
		return isGiven
	})
	for _, name := range slices.Sorted(maps.Keys(g.Values)) {
		if rival := g.rivalOf(name, reader); rival != "" {
			complaints = append(complaints, fmt.Sprintf("%s and %s are one setting; give only one.", name, rival))
		}
		if slices.Contains(used, name) || isFree.MatchString(name) {
			continue
		}
		isMeant := slices.Contains(g.Meant, name)
		_, isText := g.Values[name].(string)
		own := slipForOwn(name, known)
		switch {
		case own != "" && (isMeant || isText && narrows.MatchString(name) || prefix.MatchString(name) && isClose(name, own)):
			complaints = append(
				complaints,
				fmt.Sprintf("This playbook has no variable %s; did you mean %s?", name, own),
			)
		case len(known) > 0 && (strings.HasPrefix(name, "tf_") || isMeant && reader.File == ""):
			complaints = append(complaints, fmt.Sprintf("This playbook has no use for the variable %s; it takes %s.",
				name, strings.Join(reader.Takes, ", ")))
		case suggest.Slip(name, unfilled) != "" || isMeant && text.isWhole:
			complaints = append(complaints, fmt.Sprintf("%s does not use the variable %s%s",
				filepath.Base(reader.File), name, hint(name, unfilled)))
		}
	}
	return complaints
}

// rivalOf finds the role's own variable for what a playbook's variable sets, if both are given.
func (g Given) rivalOf(name string, reader Reader) string {
	for _, rival := range reader.RoleTakes {
		value, isGiven := g.Values[rival]
		isSameOption := slices.Contains(reader.Takes, name) && "tf_"+prefix.ReplaceAllString(rival, "") == name
		if isGiven && isSameOption && fmt.Sprint(value) != fmt.Sprint(g.Values[name]) &&
			!slices.Contains(namesIn(fmt.Sprint(value)), name) {
			return rival
		}
	}
	return ""
}

func isClose(name, own string) bool {
	return suggest.Slip(prefix.ReplaceAllString(name, ""), []string{prefix.ReplaceAllString(own, "")}) != ""
}

func hint(name string, unfilled []string) string {
	if meant := suggest.Near(name, unfilled); meant != "" {
		return "; did you mean " + meant + "?"
	}
	return "."
}

// slipForOwn finds the known name that differs in its prefix alone or, if there is a prefix, by a few letters too.
func slipForOwn(name string, known []string) string {
	byStem := map[string]string{}
	for _, each := range slices.Backward(known) {
		byStem[prefix.ReplaceAllString(each, "")] = each
	}
	stem := prefix.ReplaceAllString(name, "")
	if stem != name {
		stem = suggest.Near(stem, slices.Collect(maps.Keys(byStem)))
	}
	return byStem[stem]
}
