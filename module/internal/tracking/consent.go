package tracking

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// consent is init_reconfigure, with its addresses as the ledger has them.
func (s *Stack) consent() locate.Consent {
	h := s.history
	consent := locate.Consent{
		Once:         s.Consent.Once,
		Spent:        s.Entry().Spent,
		Address:      h.Portable(s.Address.Name),
		IsNewAddress: !s.isAt(s.Entry()),
	}
	for _, address := range s.Consent.Addresses {
		address = h.absolute(strings.TrimSuffix(address, " on "+s.Address.Server))
		if !strings.Contains(address, "://") {
			address = tree.From(h.deployment.Base, address)
		}
		consent.Addresses = append(consent.Addresses, h.Portable(address))
	}
	if _, hasBeenHere := s.Entry().Others[consent.Address]; hasBeenHere &&
		slices.Contains(consent.Addresses, consent.Address) {
		consent.Spent = consent.Address
		consent.IsNewAddress = false
	}
	return consent
}

// listedEarlier gives the state that the stack had at its address, if that is one of several which it takes turns among.
func (s *Stack) listedEarlier() (earlier ledger.Other, hasBeenHere bool) {
	consent := s.consent()
	earlier, hasBeenHere = s.Entry().Others[consent.Address]
	return earlier, hasBeenHere && consent.Word() == consent.Address
}

// spendsConsent is true for any change that init_reconfigure was there for, whether or not that needed it.
func (s *Stack) spendsConsent() bool {
	return s.decision.ByConsent || s.Entry().IsKnown() && !s.isAt(s.Entry())
}

// recordConsent notes what is used up. One `true` may stand for many stacks, and is then spent for all that have run.
// Once the line is gone, it may be given again.
func (s *Stack) recordConsent(entry *ledger.Entry, anySpends bool) {
	consent := s.consent()
	last := s.Entry()
	if word := consent.Word(); word != locate.Once || anySpends || last.Spent == word {
		entry.Spent = word
	}
	entry.Others = maps.Clone(last.Others)
	if last.Resources > 0 && !s.isAt(last) && s.decision.Action == locate.Use && len(consent.Addresses) > 0 {
		if entry.Others == nil {
			entry.Others = map[string]ledger.Other{}
		}
		entry.Others[last.Address] = ledger.Other{Lineage: last.Lineage, Resources: last.Resources}
	}
	maps.DeleteFunc(entry.Others, func(address string, _ ledger.Other) bool {
		return address == entry.Address || !slices.Contains(consent.Addresses, address)
	})
}
