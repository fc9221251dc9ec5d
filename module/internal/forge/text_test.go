package forge

import (
	"strings"
	"testing"
)

func TestMentionsAndCommandsAreDefused(t *testing.T) {
	// In what is wanted, "·" is the character of no width.
	for report, wanted := range map[string]string{
		`@a \@b (@org/team) <b>@c</b>`:            `@·a \@·b (@·org/team) <b>@·c</b>`,
		"&#64;a &#X40;b &commat;c &#064d &#640;":  "&#64;·a &#X40;·b &commat;·c &#064·d &#640;",
		"[x](%40a) [y](&#37;40a) http://h/a%40b":  "[x](%40·a) [y](&#37;·40a) http://h/a%40b",
		"/merge\r\n/close\r/approve\n\r/lock a/b": "·/merge\n·/close\n·/approve\n\n·/lock a/b",
		"~~~\n/merge @a\n~~~\n<p>\n/close\n</p>":  "~~~\n·/merge @·a\n~~~\n<p>\n·/close\n</p>",
		`+ m = "user:a@example.com" "@a.b" "_@a"`: `+ m = "user:a@example.com" "@·a.b" "_@·a"`,
		"a\x00\xff": "a\ufffd\ufffd",
	} {
		m := gitLabModel(t)
		m.publish(Post{Pull: 7, Report: report})
		want(t, report, strings.ReplaceAll(m.notes[0].body, noWidth, "·"), marked+wanted)
	}
}

func TestTheLimitCountsWhatDefusingAdds(t *testing.T) {
	onEach(t, func(t *testing.T, m *model) {
		m.publish(
			Post{
				Pull:   7,
				URL:    "https://ci.example/a b",
				Report: strings.Repeat("# s\n"+strings.Repeat("@", 990)+"\n", 1000),
			},
		)
		end := noWidth + "\n\n**The report is cut here.** All of it is in [the build](<https://ci.example/a%20b>)."
		want(t, "ends after a section", strings.HasSuffix(m.notes[0].body, end), true)
	})
}

func TestCut(t *testing.T) {
	// The limit is at "¦", and the cut belongs at "✂".
	for _, text := range []string{
		"# A\na\n✂## B\nb\n¦b\n",
		"# A\na\n✂## Plans\n\n<details>\n\n```\nx\n¦```\n</details>\n",
		"<details>\na\n</details>\n✂<details>\n# in a fold\nb\n¦</details>\n",
		"a\n✂# B\n````diff\n```\nb\n# a comment\n</details>\n¦````\n",
		"a\n✂# B\n~~~\nb\n    ~~~\n# a comment\n¦~~~\n",
		"# One table\n| a |\n✂| b¦ |\n",
		"# One fence\n✂```\na\n¦b\n```\n",
		"✂one long¦ line",
	} {
		wanted, _, _ := strings.Cut(text, "✂")
		text = strings.Replace(text, "✂", "", 1)
		want(t, text, cut(strings.Replace(text, "¦", "", 1), strings.Index(text, "¦")), wanted)
	}
}

func TestFirstHeading(t *testing.T) {
	want(t, "heading", firstHeading("#1 text\n```\n# code\n```\n## Plan: C# ##\n# Later\n"), "Plan: C#")
}
