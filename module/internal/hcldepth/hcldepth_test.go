package hcldepth

import (
	"fmt"
	"strings"
	"testing"
)

func TestLimits(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	for name, c := range map[string]struct {
		check      func(string, []byte) error
		text, want string
	}{
		"at the limit":          {Check, "a = " + nested(100), ""},
		"past it":               {Check, "\na = " + nested(101), "f:2: values nest deeper"},
		"brackets in a text":    {Check, `a = "` + nested(200) + `"`, ""},
		"one long expression":   {Check, "a = 1" + strings.Repeat("+1", 5001), "limit of 5000 operators"},
		"many short ones":       {Check, "a = [" + strings.Repeat("1+1,", 6000) + "]", ""},
		"JSON":                  {CheckValues, nested(101), "f:1: values nest deeper"},
		"a template as a value": {CheckValues, `"${` + nested(200) + `}"`, ""},
		"a template":            {CheckTemplates, `"${` + nested(200) + `}"`, "values nest deeper"},
	} {
		err := c.check("f", []byte(c.text))
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
