package locate

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/tfgate/tfgate/module/internal/digest"
)

// Consent is init_reconfigure. It is for one change, so that a line left in the file lets no later slip through.
type Consent struct {
	// Once is `true`, and Addresses the other form.
	Once      bool
	Addresses []string
	// Spent is the word that an earlier run has used up.
	Spent string
	// Address is how the file names the place at hand. It is empty for a project, whose option is given anew each time.
	Address string
	// IsNewAddress says that the stack was last seen under another.
	IsNewAddress bool
}

// Once is the word for `true`.
const Once = "true"

// Word is what the file says of the place at hand, if it says anything.
func (c Consent) Word() string {
	switch {
	case slices.Contains(c.Addresses, c.Address):
		return c.Address
	case c.Once:
		return Once
	}
	return ""
}

// A listed address lets each change to it through, since a file may take turns among several.
func (c Consent) isGiven() bool {
	word := c.Word()
	return word != "" && (word != c.Spent || word != Once && c.IsNewAddress)
}

// reopening is the word for one closed state. A checkout from before the move cannot have it.
func (c Consent) reopening(closed Found) string {
	return c.Address + "#" + digest.OfValues(closed.MovedTo, closed.Serial)[:6]
}

func (c Consent) reopens(closed Found) bool { return slices.Contains(c.Addresses, c.reopening(closed)) }

// line is what to write.
func (c Consent) line() string {
	if c.Address == "" || c.Spent == c.Address && !c.IsNewAddress {
		return "init_reconfigure: true"
	}
	return "init_reconfigure: " + asYAML(c.Address)
}

var plainInYAML = regexp.MustCompile(`^[\w./][\w./:@=#%+-]*\w$`)

func asYAML(text string) string {
	if plainInYAML.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
