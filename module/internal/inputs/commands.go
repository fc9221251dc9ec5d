package inputs

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// A program can read anything. So a stack that runs one is taken to read its own folder and its modules' whole,
// every path that a word of the command names, and the same again for each script that it finds on the way.

const unknown = tfconfig.Unknown

var (
	shellToken    = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\;&|<>()` + "`" + `])+|>+|[;&|\n()` + "`]")
	quoting       = regexp.MustCompile(`"([^"]*)"|'([^']*)'|\\(.)`)
	comment       = regexp.MustCompile(`(?m)^\s*#.*`)
	substitution  = regexp.MustCompile(`\$\([^()]*\)`)
	parameter     = regexp.MustCompile(`\$\{[^{}]*\}|\$\w+`)
	currentDir    = strings.NewReplacer("$PWD", ".", "${PWD}", ".", "$(pwd)", ".")
	scriptName    = regexp.MustCompile(`\.(sh|bash|zsh|py|rb|pl|js|mjs|ps1|php|mk)$|(^|/)[Mm]akefile$`)
	terraformName = regexp.MustCompile(`(^|/)(terraform|tofu|terragrunt)$`)
	interpreter   = regexp.MustCompile(`^(\.|source|exec|(ba|z|da|k)?sh|python[\d.]*|ruby|perl|node|pwsh|php)$`)
)

// role is what a word is to its command.
type role int

const (
	argument role = iota
	program
	// script follows the name of an interpreter.
	script
	folder
	output
)

type word struct {
	text string
	role role
}

// wordsOf splits shell text. What the shell would work out is unknown.
func wordsOf(text string) (words []word) {
	text = currentDir.Replace(comment.ReplaceAllString(text, ""))
	for inner := substitution.FindString(text); inner != ""; inner = substitution.FindString(text) {
		words = append(words, wordsOf(inner[len("$("):len(inner)-1])...)
		text = strings.ReplaceAll(text, inner, unknown)
	}
	next := program
	for _, token := range shellToken.FindAllString(parameter.ReplaceAllString(text, unknown), -1) {
		plain := quoting.ReplaceAllString(token, "$1$2$3")
		switch {
		case strings.Contains(";&|\n()`", token):
			next = program
		case token[0] == '>':
			next = output
		case strings.Contains(plain, "=") || plain == "" || plain[0] == '-':
			words = append(words, partsOf(plain)...)
			if plain == "-C" {
				next = folder
			}
		default:
			words = append(words, word{plain, next})
			words = append(words, partsOf(plain)...)
			next = roleAfter(plain, next)
		}
	}
	return words
}

// partsOf finds the paths in words such as --in=a.txt and @a.json, and in a quoted command.
func partsOf(text string) (words []word) {
	if strings.ContainsAny(text, " \n") {
		words = wordsOf(text)
	}
	if strings.ContainsAny(text, "=@,") {
		for _, part := range strings.FieldsFunc(text, func(r rune) bool { return r == '=' || r == '@' || r == ',' }) {
			words = append(words, word{part, argument})
		}
	}
	return words
}

func roleAfter(text string, its role) role {
	name := filepath.Base(text)
	switch {
	case its != program && its != script:
		return argument
	case interpreter.MatchString(name):
		return script
	case name == "cd" || name == "pushd":
		return folder
	case name == "tee" || name == "touch":
		return output
	case slices.Contains([]string{"sudo", "env", "then", "else", "do", "if"}, name):
		return program
	}
	return argument
}

// shell is a text that is being read, with the folders in which its relative paths may start.
type shell struct {
	*collector
	starts []string
	atPlan bool
	// inScript is false for the command itself.
	inScript bool
}

func (c *collector) addCommand(command tfconfig.Command) {
	c.RunsPrograms = true
	c.ProgramsAtPlan = c.ProgramsAtPlan || command.AtPlan
	c.Around = append(c.Around, c.Modules...)
	s := shell{collector: c, starts: []string{"."}, atPlan: command.AtPlan}
	if strings.Contains(command.Dir, unknown) {
		c.addAround(c.folderOf(command.Dir))
	} else if command.Dir != "" {
		s.starts = []string{c.Normal(command.Dir)}
		c.addAround(s.starts[0])
	}
	s.addText(strings.Join(command.Lines, "\n"))
}

func (s shell) addText(text string) {
	words := wordsOf(text)
	// A cd counts for every word, since those of a substitution, a loop or a function are not in the order of the run.
	for _, found := range words {
		if found.role == folder && strings.Contains(found.text, unknown) {
			s.addUnknownWord(found)
			s.starts = append(s.starts, s.enterUnknown(found.text)...)
		} else if found.role == folder {
			s.starts = append(s.starts, s.enter(found.text)...)
		}
	}
	runsMake := false
	for _, found := range words {
		runsMake = runsMake || found.role == program && found.text == "make"
		if terraformName.MatchString(found.text) && !tree.IsDir(s.abs(found.text)) {
			s.RunsTerraform = true
		}
		switch {
		case found.role == folder || strings.Contains(found.text, "://") || found.role == program && found.text == ".":
		case strings.Contains(found.text, unknown):
			s.addUnknownWord(found)
		default:
			for _, path := range s.pathsOf(found.text) {
				s.addWord(path, found.role)
			}
		}
	}
	if runsMake {
		s.addIfThere("Makefile", script)
	}
}

func (s shell) pathsOf(text string) (paths []string) {
	if filepath.IsAbs(text) {
		return []string{s.Normal(text)}
	}
	for _, start := range s.starts {
		paths = append(paths, filepath.Join(start, text))
	}
	return paths
}

// enter follows a cd, and returns the folders that it may lead to.
func (s shell) enter(text string) (entered []string) {
	for _, path := range s.pathsOf(text) {
		switch {
		case !tree.IsDir(s.abs(path)):
			s.mention(path)
		case !slices.Contains(s.starts, path):
			s.addAround(path)
			entered = append(entered, path)
		}
	}
	return entered
}

// enterUnknown follows a cd whose folder the shell works out, most often from the script's folder or the checkout.
func (s shell) enterUnknown(text string) (entered []string) {
	top := tree.Relative(s.Dir, s.root)
	if !slices.Contains(s.starts, top) {
		entered = append(entered, top)
	}
	end := strings.TrimPrefix(text[strings.LastIndex(text, unknown)+len(unknown):], "/")
	for _, start := range slices.Concat(s.starts, entered) {
		path := filepath.Join(start, end)
		isNew := !slices.Contains(s.starts, path) && !slices.Contains(entered, path)
		// With no checkout, the stack's folder is the top, and says nothing of how far up a script may go.
		isNear := top == "." || tree.Contains(s.root, s.abs(path))
		if isNew && isNear && tree.IsDir(s.abs(path)) {
			entered = append(entered, path)
		}
	}
	return entered
}

func (s shell) addWord(path string, its role) {
	if its == output {
		s.Redirects = append(s.Redirects, path)
		return
	}
	isRun := its == script || scriptName.MatchString(path)
	info, err := os.Stat(s.abs(path))
	switch {
	case err != nil && strings.ContainsAny(path, "*?") && !filepath.IsAbs(path):
		s.noteListing(listing{dir: ".", glob: path})
		for _, match := range s.addGlob(Read{Path: ".", Glob: path}) {
			s.addWord(match, its)
		}
	case err != nil:
		s.mention(path)
		if isRun && !filepath.IsAbs(path) {
			s.Scripts = append(s.Scripts, path)
		}
	case info.IsDir():
		s.addFolder(path)
	case !info.Mode().IsRegular() || s.isMachines(path) && !scriptName.MatchString(path):
	case isRun || its == program || info.Mode()&0o100 != 0:
		s.addScript(path)
	default:
		s.read(Read{Path: path})
	}
}

func (s shell) noteListing(listed listing) {
	if s.atPlan {
		listed.sight = Possibly
		s.listings = append(s.listings, listed)
	}
}

func (s shell) addFolder(path string) {
	if filepath.IsAbs(path) && !tree.Contains(s.root, path) {
		return
	}
	s.noteListing(listing{dir: path, glob: "**"})
	if s.holdsStack(path) && (path != "." || s.inScript) {
		s.addAround(path)
		return
	}
	s.read(Read{Path: path})
}

const longestScript = 256 << 10

func (s shell) addScript(path string) {
	s.Reads = append(s.Reads, Read{Path: path})
	s.Scripts = append(s.Scripts, path)
	resolved := tree.Resolved(s.abs(path))
	if s.scanned[resolved] {
		return
	}
	s.scanned[resolved] = true
	beside := filepath.Dir(path)
	if !s.holdsStack(beside) && (!filepath.IsAbs(beside) || tree.Contains(s.root, beside)) {
		s.addAround(beside)
	}
	file, err := os.Open(resolved)
	if err != nil {
		return // the apply cannot run it either
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, longestScript)) // its digest reports a file that cannot be read
	if strings.Contains(string(content), "\x00") {
		return
	}
	s.inScript = true
	if !slices.Contains(s.starts, beside) {
		s.starts = append(slices.Clone(s.starts), beside)
	}
	s.addText(string(content))
}

func (s shell) addUnknownWord(found word) {
	if found.role == output {
		return
	}
	// As in "$(dirname "$0")/lib.sh".
	end := found.text[strings.LastIndex(found.text, unknown)+len(unknown):]
	if strings.HasPrefix(found.text, unknown) && len(end) > 1 && end[0] == '/' && s.addIfThere(end[1:], found.role) {
		return
	}
	start, _, _ := strings.Cut(found.text, unknown)
	isRun := found.role == script || scriptName.MatchString(found.text) || found.role != argument && !s.inScript
	switch {
	case start == "" && isRun:
		s.addAround(s.folderOf(unknown))
	case strings.Contains(start, "/"):
		for _, path := range s.pathsOf(start + "x") {
			s.addAroundIfThere(filepath.Dir(path))
		}
	}
}

func (s shell) addIfThere(text string, its role) (isThere bool) {
	for _, path := range s.pathsOf(text) {
		if tree.IsFile(s.abs(path)) {
			s.addWord(path, its)
			isThere = true
		} else {
			s.mention(path)
		}
	}
	return isThere
}

func (s shell) addAroundIfThere(dir string) {
	switch {
	case !tree.IsDir(s.abs(dir)):
		s.mention(dir)
	case !filepath.IsAbs(dir) || tree.Contains(s.root, dir):
		s.addAround(dir)
	}
}
