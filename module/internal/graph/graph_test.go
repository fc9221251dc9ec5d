package graph

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
)

// of reads nodes such as "dev/app:dev/db,dns", which needs those two.
func of(text string) []Node {
	var nodes []Node
	for word := range strings.FieldsSeq(text) {
		id, needs, _ := strings.Cut(word, ":")
		environment, name := path.Split(id)
		nodes = append(nodes, Node{
			ID: id, Name: name, Environment: strings.TrimSuffix(environment, "/"),
			Needs: strings.FieldsFunc(needs, func(r rune) bool { return r == ',' }),
		})
	}
	return nodes
}

func mustNew(t *testing.T, nodes []Node) Graph {
	t.Helper()
	g, err := New(nodes)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func order(g Graph) string {
	var ids []string
	for _, node := range g.Nodes() {
		ids = append(ids, node.ID)
	}
	return strings.Join(ids, " ")
}

func TestOrder(t *testing.T) {
	for nodes, want := range map[string]string{
		"a b c":         "a b c",
		"a:c b c":       "c a b",
		"a:b b:c c":     "c b a",
		"a:a":           "the stacks form a cycle: a -> a",
		"x:a a:b b:a c": "the stacks form a cycle: a -> b -> a",
	} {
		g, err := New(of(nodes))
		got := order(g)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q", nodes, got)
		}
	}
}

func TestAnOrderOfDestructionHasNoCycleEither(t *testing.T) {
	_, err := New([]Node{{ID: "a", DestroyAfter: []string{"b"}}, {ID: "b", DestroyAfter: []string{"a"}}})
	if fmt.Sprint(err) != "the stacks form a cycle: a -> b -> a" {
		t.Error(err)
	}
}

func TestSelection(t *testing.T) {
	g := mustNew(t, of("dns dev/net:dns dev/db:dev/net dev/app:dev/db prod/net:dns prod/db:prod/net prod/app:prod/db"))
	for _, c := range []struct {
		environments, stacks string
		destroy              bool
		want                 string
	}{
		{"", "dev/net+", false, "dev/net dev/db dev/app"},
		{"", "+prod/db", false, "dns prod/net prod/db"},
		{"", "db", false, "dev/db prod/db"},
		{"dev", "+db+", false, "dns dev/net dev/db dev/app"},
		{"dev", "dns+", false, "dns dev/net dev/db dev/app"},
		{"dev", "+db", true, "dev/net dev/db"},
		{"dev", "dns", true, "dns"},
		{"prod", "", true, "prod/net prod/db prod/app"},
		{"dev", "prod/db", false, `there is no stack "prod/db"`},
	} {
		ids, err := g.Select(Selection{strings.Fields(c.environments), strings.Fields(c.stacks), c.destroy})
		got := strings.Join(ids, " ")
		if got != c.want && (err == nil || !strings.HasPrefix(err.Error(), c.want)) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestFurtherEdges(t *testing.T) {
	g := mustNew(t, of("app net db:net"))
	grown, refused := g.With([]Edge{{"app", "db"}, {"net", "app"}, {"app", "app"}})
	if order(grown) != "net db app" || fmt.Sprint(refused) != "[{net app} {app app}]" {
		t.Error(order(grown), refused)
	}
	if !slices.Equal(grown.Node("db").DestroyAfter, []string{"app"}) || len(g.Node("app").Needs) > 0 {
		t.Error(grown.Nodes(), g.Nodes())
	}
}

func TestNoEdgeSpoilsTheOrder(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func() string { return string(rune('a' + random.IntN(6))) }
		var edges []Edge
		for range 12 {
			edges = append(edges, Edge{pick(), pick()})
		}
		grown, refused := mustNew(t, of("a b c d e f")).With(edges)
		ids := order(mustNew(t, grown.Nodes()))
		for _, edge := range edges {
			isInOrder := strings.Index(ids, edge.Needed) < strings.Index(ids, edge.Dependent)
			if isInOrder == slices.Contains(refused, edge) {
				t.Fatalf("seed %d: %v in %s, with %v refused", seed, edge, ids, refused)
			}
		}
	}
}

func TestARetiredStackGoesAfterWhatNeededItAndBeforeWhatItNeeds(t *testing.T) {
	for want, appNeeds := range map[string][]string{
		"[app cache net]": nil,
		// Both cannot be, so the cache waits.
		"[net app cache]": {"net"},
	} {
		g, _ := New([]Node{{ID: "net"}, {ID: "cache", Needs: []string{"net"}}, {ID: "app", Needs: appNeeds}})
		var order []string
		for _, node := range g.Retiring([]string{"cache"}, []Edge{{Dependent: "app", Needed: "cache"}}).Nodes() {
			order = append(order, node.ID)
		}
		if fmt.Sprint(order) != want {
			t.Errorf("got %v, want %s", order, want)
		}
	}
}
