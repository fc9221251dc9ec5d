package forge

import (
	"iter"
	"regexp"
	"strings"
)

var (
	fenceStart = regexp.MustCompile("^ {0,3}(?:(`{3,})[^`]*|(~{3,}).*)$")
	heading    = regexp.MustCompile(`^ {0,3}#{1,6}[ \t]+(.*?)(?:[ \t]+#+)?$`)
)

// proseLines gives the offset and text of each line, but for those that follow the start of a fence up to its end.
func proseLines(markdown string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		offset := 0
		fence := ""
		for whole := range strings.Lines(markdown) {
			line := strings.TrimRight(whole, " \t\n")
			if fence == "" {
				if !yield(offset, line) {
					return
				}
				if match := fenceStart.FindStringSubmatch(line); match != nil {
					fence = match[1] + match[2]
				}
			} else if closes(line, fence) {
				fence = ""
			}
			offset += len(whole)
		}
	}
}

func closes(line, fence string) bool {
	text := strings.TrimLeft(line, " ")
	return len(line)-len(text) < 4 && strings.HasPrefix(text, fence) && strings.Trim(text, fence[:1]) == ""
}

func firstHeading(markdown string) string {
	for _, line := range proseLines(markdown) {
		if match := heading.FindStringSubmatch(line); match != nil {
			return match[1]
		}
	}
	return ""
}

// cut keeps the whole sections that fit in limit bytes. A section starts at a heading or at a folded plan.
// If not even the first fits, it keeps whole lines, and still ends outside any fence or fold.
func cut(markdown string, limit int) string {
	var sectionEnd, lineEnd, folds int
	hasBody := false
	for offset, line := range proseLines(markdown) {
		if offset > limit {
			break
		}
		isHeading := heading.MatchString(line)
		if folds == 0 {
			lineEnd = offset
			if hasBody && (isHeading || strings.HasPrefix(line, "<details")) {
				sectionEnd = offset
			}
		}
		if line != "" {
			hasBody = !isHeading
		}
		folds = max(0, folds+strings.Count(line, "<details")-strings.Count(line, "</details>"))
	}
	if sectionEnd == 0 {
		return markdown[:lineEnd]
	}
	return markdown[:sectionEnd]
}
