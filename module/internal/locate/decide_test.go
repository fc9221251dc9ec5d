package locate

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"
)

func holds(lineage string, serial uint64, digest string) Found {
	return Found{Address: "here", Presence: Holds, Lineage: lineage, Serial: serial, Digest: digest}
}

func at(evidence Evidence, found Found, copies ...string) *Former {
	found.Address = "there"
	return &Former{Found: found, Evidence: evidence, Copies: copies}
}

func renamed(former *Former) *Former {
	former.ID = "old"
	return former
}

var (
	missing    = Found{Address: "here"}
	unreadable = Found{Address: "here", Presence: Unreadable, Cause: errors.New("denied")}
	emptied    = Found{Address: "here", Presence: Empty, Lineage: "L", Serial: 9}
	shut       = Found{Address: "here", Presence: Closed, Lineage: "L", Serial: 6, MovedTo: "elsewhere"}
	ours       = holds("L", 5, "x")
	copied     = holds("L", 6, "x")
	workedOn   = holds("L", 8, "y")
	foreign    = holds("M", 5, "z")

	known   = Record{Lineage: "L", Serial: 5, Resources: 2}
	creates = Plan{Changes: true, Creates: true}
	changes = Plan{Changes: true}
	once    = Consent{Once: true, Address: "here"}
	spent   = Consent{Once: true, Spent: Once, Address: "here", IsNewAddress: true}
	reopens = Consent{Address: "here", Addresses: []string{Consent{Address: "here"}.reopening(shut)}}
	db      = Orphan{ID: "prod/db", MovedFrom: "db"}
)

// verdict is the action, or the words of a refusal.
func verdict(d Decision) string {
	if d.Err != nil {
		return d.Err.Error()
	}
	word := [...]string{Use: "use", Move: "move", Finish: "finish"}[d.Action]
	if d.ByConsent {
		return word + " by consent"
	}
	return word
}

func TestEveryRow(t *testing.T) {
	for name, c := range map[string]struct {
		Facts
		want string
	}{
		// One place.
		"a first run":                             {Facts{Here: missing, Plan: creates}, "use"},
		"an ordinary run":                         {Facts{Here: ours, Record: known, Plan: changes}, "use"},
		"a state that nobody recorded":            {Facts{Here: ours, Plan: changes}, "use"},
		"unreadable":                              {Facts{Here: unreadable, Consent: once}, "reading the state in here: denied"},
		"another lineage":                         {Facts{Here: foreign, Record: known}, "its lineage is M, and was L"},
		"another lineage, with consent":           {Facts{Here: foreign, Record: known, Consent: once}, "use by consent"},
		"a removed stack's address":               {Facts{Here: ours, Occupant: &db, Consent: once}, "take over the state of the stack prod/db"},
		"another source, nothing kept":            {Facts{Here: ours, MadeFrom: "blog", Plan: Plan{KeepsNothing: true}}, "made from blog"},
		"another source, some kept":               {Facts{Here: ours, MadeFrom: "blog", Plan: changes}, "use"},
		"an address that may be another's by now": {Facts{Here: ours, IsUntied: true, Plan: changes}, "may be another stack's"},
		"gone":                    {Facts{Here: missing, Record: known}, "had 2 resources"},
		"gone, with a spare":      {Facts{Here: missing, Record: known, Spare: "cp a b"}, "To put it back: cp a b"},
		"gone, with consent":      {Facts{Here: missing, Record: known, Consent: once}, "use by consent"},
		"gone, and another begun": {Facts{Here: Found{Presence: Empty, Lineage: "M"}, Record: known}, "had 2 resources"},
		"gone, with only outputs": {Facts{Here: missing, Record: Record{Lineage: "L"}, Plan: Plan{TakesOutputs: true}}, "there was one"},
		"not saved by its apply":  {Facts{Here: missing, Record: known, Stranded: true, Plan: creates}, "use"},
		"destroyed by hand":       {Facts{Here: emptied, Record: known, Plan: creates}, "use"},

		// An empty state.
		"an unreadable ledger":           {Facts{Here: missing, Plan: creates, LedgerError: errors.New("cut short")}, "cut short"},
		"the same, and nothing to make":  {Facts{Here: missing, LedgerError: errors.New("cut short")}, "use"},
		"the same, and a state":          {Facts{Here: ours, Plan: creates, LedgerError: errors.New("cut short")}, "use"},
		"a vanished stack":               {Facts{Here: missing, Plan: creates, Vanished: []Orphan{db}, Consent: once}, "set moved_from: db on it"},
		"the same, for an inventory":     {Facts{Here: missing, Plan: Plan{TakesOutputs: true}, Vanished: []Orphan{db}}, "moved_from: db"},
		"the same, in an older checkout": {Facts{Here: missing, Plan: creates, Vanished: []Orphan{{LaterCommit: "abc"}}}, "update the checkout first"},
		"nothing to move":                {Facts{Here: missing, Plan: creates, NothingToMove: "moved_from"}, "moved_from is set, and there is no state to move"},
		"moved, and destroyed since":     {Facts{Here: emptied, Plan: creates, NothingToMove: "moved_from"}, "use"},
		"used by hand in a workspace":    {Facts{Here: missing, Plan: creates, HandWorkspace: "live"}, "set workspace: live"},

		// Two files.
		"another file's":               {Facts{Here: ours, Owner: "shop.yml", Plan: changes}, "belongs to shop.yml"},
		"another file's, only read":    {Facts{Here: ours, Owner: "shop.yml"}, "use"},
		"another file's, to be moved":  {Facts{Here: missing, Owner: "shop.yml", Former: at(Used, ours), Migrate: true}, "belongs to shop.yml"},
		"another file's, with consent": {Facts{Here: ours, Owner: "shop.yml", Plan: changes, Consent: once}, "use by consent"},

		// A closed address.
		"an older checkout":             {Facts{Here: shut, Former: at(Used, copied), Record: known}, "update the checkout"},
		"the same, with no ledger":      {Facts{Here: shut}, "moved from here to elsewhere"},
		"the same, with its own flags":  {Facts{Here: shut, Former: at(Used, copied), Migrate: true, Consent: once}, "To move it back, set init_reconfigure: here#"},
		"the same, in a project":        {Facts{Here: Found{Address: "/state", Presence: Closed}}, "move /state.moved and /state.moved-to away"},
		"moved back":                    {Facts{Here: shut, Former: at(Used, copied), Migrate: true, Consent: reopens}, "move by consent"},
		"moved back, and interrupted":   {Facts{Here: shut, Former: at(Used, copied, "x")}, "move"},
		"a new stack with the old name": {Facts{Here: shut, KnowsMove: true, Consent: Consent{Address: "here"}}, "If this is a new stack"},
		"the same, with consent":        {Facts{Here: shut, KnowsMove: true, Consent: once}, "use by consent"},

		// The state is at another place.
		"a changed address":               {Facts{Here: missing, Former: at(Used, ours), Record: known}, "set init_migrate_state: true"},
		"a changed name":                  {Facts{Here: missing, Former: &Former{Found: ours, Name: "shop"}}, "put name: shop back"},
		"a state by hand":                 {Facts{Here: missing, Former: at(ByHand, ours)}, "plain Terraform finds a state"},
		"a state by hand, and one in use": {Facts{Here: foreign, Former: at(ByHand, ours)}, "use"},
		"consent":                         {Facts{Here: missing, Former: at(Used, ours), Consent: once}, "use by consent"},
		"consent that is spent":           {Facts{Here: missing, Former: at(Used, ours), Consent: spent}, "or init_reconfigure: here to start"},
		"consent to this address":         {Facts{Here: missing, Former: at(Used, ours), Consent: Consent{Addresses: []string{"here"}, Address: "here"}}, "use by consent"},
		"consent to another address":      {Facts{Here: missing, Former: at(Used, ours), Consent: Consent{Addresses: []string{"other"}, Address: "here"}}, "its state is in there"},
		"a migration":                     {Facts{Here: missing, Former: at(Used, ours), Migrate: true, Consent: once}, "move"},
		"a rename":                        {Facts{Here: missing, Former: renamed(at(Guessed, ours))}, "move"},
		"a migration onto a state":        {Facts{Here: foreign, Former: at(Used, ours), Migrate: true}, "already has state of its own"},
		"copied, and interrupted":         {Facts{Here: copied, Former: at(Used, ours, "x")}, "finish"},
		"the same, with no record":        {Facts{Here: copied, Former: at(Used, ours), Migrate: true}, "finish"},
		"the same, and the copy in use":   {Facts{Here: workedOn, Former: at(Used, ours, "x")}, "finish"},
		"the same, and the old in use":    {Facts{Here: copied, Former: at(Used, workedOn, "x")}, "move"},
		"the same, and both in use":       {Facts{Here: holds("L", 9, "w"), Former: at(Used, workedOn, "x")}, "already has state of its own"},
		"two names of one server":         {Facts{Here: ours, Former: at(Used, ours), Migrate: true}, "use"},
		"copied by hand, and worked on":   {Facts{Here: workedOn, Former: at(Used, ours), Record: known}, "use"},
		"the same, and both worked on":    {Facts{Here: workedOn, Former: at(Used, holds("L", 7, "w")), Record: known}, "already has state"},
		"a bootstrap that was cut short":  {Facts{Here: missing, Former: at(Bootstrap, ours)}, "move"},
		"a bootstrap with two states":     {Facts{Here: foreign, Former: at(Bootstrap, ours)}, "hold different states"},

		// The other place has none.
		"a first bootstrap":                {Facts{Here: missing, Former: at(Bootstrap, missing), LacksBucket: true}, "move"},
		"a bootstrap whose bucket is gone": {Facts{Here: missing, Former: at(Bootstrap, missing), LacksBucket: true, Record: known}, "had 2 resources"},
		"moved by hand":                    {Facts{Here: ours, Former: at(Used, missing), Record: known}, "use"},
		"moved by another run":             {Facts{Here: foreign, Former: at(Used, shut), Record: known}, "use"},
		"moved to a third place":           {Facts{Here: missing, Former: at(Used, shut), Record: known}, "was moved from there to elsewhere"},
		"destroyed before the change":      {Facts{Here: missing, Former: at(Used, emptied), Record: known, Plan: creates}, "use"},
		"gone from both":                   {Facts{Here: missing, Former: at(Used, missing), Record: known}, "no state in there"},
		"gone, and another here":           {Facts{Here: foreign, Former: at(Used, missing), Record: known}, "its lineage is M"},
		"the old one unreadable":           {Facts{Here: missing, Former: at(Used, unreadable), Record: known}, "cannot be read now"},
		"the same, in a migration":         {Facts{Here: missing, Former: at(Used, unreadable), Migrate: true}, "Nothing was moved"},
		"the same, in an open move":        {Facts{Here: copied, Former: at(Used, unreadable, "x"), Consent: once}, "denied"},
		"the same, and the state is here":  {Facts{Here: ours, Former: at(Used, unreadable), Record: known}, "use"},
		"a guess that finds nothing":       {Facts{Here: missing, Former: at(Guessed, missing), Plan: creates}, "use"},
	} {
		got := verdict(Decide(c.Facts))
		wantsAction := slices.Contains([]string{"use", "move", "finish"}, strings.TrimSuffix(c.want, " by consent"))
		if wantsAction && got != c.want || !wantsAction && !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// each multiplies the facts by the ways to change one of them.
func each(all iter.Seq[Facts], ways ...func(*Facts)) iter.Seq[Facts] {
	return func(yield func(Facts) bool) {
		for f := range all {
			for _, change := range ways {
				changed := f
				change(&changed)
				if !yield(changed) {
					return
				}
			}
		}
	}
}

func oneOf[T any](field func(*Facts) *T, values ...T) (ways []func(*Facts)) {
	for _, value := range values {
		ways = append(ways, func(f *Facts) { *field(f) = value })
	}
	return ways
}

func allFacts() iter.Seq[Facts] {
	found := []Found{missing, unreadable, emptied, shut, ours, copied, workedOn, foreign}
	formers := []*Former{nil}
	for _, there := range found {
		for _, evidence := range []Evidence{Used, Guessed, ByHand, Bootstrap} {
			formers = append(formers, at(evidence, there), renamed(at(evidence, there)), at(evidence, there, "x"))
		}
	}
	all := slices.Values([]Facts{{}})
	for _, ways := range [][]func(*Facts){
		oneOf(func(f *Facts) *Found { return &f.Here }, found...),
		oneOf(func(f *Facts) **Former { return &f.Former }, formers...),
		oneOf(func(f *Facts) *Record { return &f.Record }, Record{}, known, Record{Resources: 1}, Record{Lineage: "L"}),
		oneOf(func(f *Facts) *Plan { return &f.Plan }, Plan{}, creates, Plan{Changes: true, KeepsNothing: true}, Plan{TakesOutputs: true}),
		oneOf(func(f *Facts) *Consent { return &f.Consent }, Consent{}, once, spent, reopens),
		oneOf(func(f *Facts) *bool { return &f.Migrate }, false, true),
		// No row asks about two of these.
		{
			func(*Facts) {},
			func(f *Facts) { f.KnowsMove = true },
			func(f *Facts) { f.LacksBucket = true },
			func(f *Facts) { f.Stranded = true },
		},
		oneOf(func(f *Facts) *string { return &f.Owner }, "", "other.yml"),
		// Each of these has a row of its own, which no other row asks about.
		{
			func(*Facts) {},
			func(f *Facts) { f.MadeFrom = "other" },
			func(f *Facts) { f.Occupant = &db },
			func(f *Facts) { f.IsUntied = true },
			func(f *Facts) { f.Vanished = []Orphan{db} },
			func(f *Facts) { f.LedgerError = errors.New("damaged") },
			func(f *Facts) {
				f.NothingToMove = "moved_from"
				f.HandWorkspace = "live"
			},
		},
	} {
		all = each(all, ways...)
	}
	return all
}

// brokenRule names what no answer may do, if this one does.
func brokenRule(f Facts, d Decision) string {
	isUnaskedUse := d.Action == Use && !d.ByConsent
	formerHolds := f.Former != nil && f.Former.Presence == Holds
	isEmpty := f.Here.Presence == Missing || f.Here.Presence == Empty
	isDoubted := f.LedgerError != nil || len(f.Vanished) > 0 || f.HandWorkspace != ""
	switch {
	case (d.Action == Refuse) != (d.Err != nil):
		return "a refusal and its error go together"
	case d.Err != nil && (strings.Contains(d.Err.Error(), "%!") || len(d.Err.Error()) < 20):
		return "a refusal has its words"
	case d.Action != Refuse && f.Here.Presence == Unreadable:
		return "an unreadable state is no empty one"
	case d.ByConsent && !f.Consent.isGiven() && !f.Consent.reopens(f.Here):
		return "consent must be given"
	case (d.Action == Move || d.Action == Finish) && (f.Former == nil || !f.wantsMove()):
		return "nothing moves unasked"
	case d.Action == Move && f.Here.Presence == Holds && !slices.Contains(f.Former.Copies, f.Here.Digest) && !f.LacksBucket:
		return "a move overwrites only its own copy"
	case d.Action == Finish && f.Here.Presence != Holds && f.Here.Lineage != f.Former.Lineage:
		return "the only state is never retired"
	case isUnaskedUse && f.Here.Presence == Closed:
		return "a closed address stays closed"
	case isUnaskedUse && f.Here.Presence == Missing && formerHolds:
		return "a state elsewhere is not passed over"
	case isUnaskedUse && isEmpty && f.Plan.Creates && isDoubted && !f.Stranded:
		return "nothing may speak against a new state"
	case isUnaskedUse && f.Owner != "" && f.Plan.Changes:
		return "another file's state is not changed"
	}
	return ""
}

func TestAllFactsGetASafeAnswer(t *testing.T) {
	actions := map[Action]int{}
	for f := range allFacts() {
		decision := Decide(f)
		actions[decision.Action]++
		if rule := brokenRule(f, decision); rule != "" {
			t.Fatalf("%s: %s\n%+v\n%+v", rule, verdict(decision), f, f.Former)
		}
	}
	if len(actions) != 4 {
		t.Errorf("some action is never taken: %v", actions)
	}
}
