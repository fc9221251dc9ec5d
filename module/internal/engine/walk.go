package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// goal is what a run does with each selected stack.
type goal interface {
	// begin comes before any turn, and has the first word on whether there will be one.
	begin(ctx context.Context) error
	turn(ctx context.Context, n *node) error
	// end follows every begin that succeeded, and gives the run's error.
	end(ctx context.Context, failure error) error
}

// pursue is the one loop.
func (c *common) pursue(ctx context.Context, g goal) (Report, error) {
	if err := checkRun(c); err != nil {
		return Report{}, err
	}
	if err := g.begin(ctx); err != nil {
		return c.report(), err
	}
	total := len(c.selected())
	var finished atomic.Int64
	err := c.schedule(ctx, c.direction, func(n *node) error {
		if c.destroying() && !n.isDestroyed() {
			return nil
		}
		if !n.isSelected {
			return n.readOutputs(ctx)
		}
		err := g.turn(ctx, n)
		if err != nil {
			afterFailure(ctx, n)
		}
		if n.result.Plan != nil {
			n.result.Plan.DropFile()
		}
		c.tellFinished(n, err, int(finished.Add(1)), total)
		return err
	})
	c.warnOfStaleDependents()
	err = g.end(ctx, err)
	return c.report(), err
}

func (c *common) tellFinished(n *node, failure error, count, total int) {
	status := n.result.Shown()
	if failure != nil {
		status = Failed
	}
	if c.Finished != nil {
		c.Finished(n.ID, status, count, total)
	}
}

// edges names the stacks that one waits for.
type edges func(graph.Node) []string

func unordered(graph.Node) []string { return nil }

func inputsFirst(n graph.Node) []string { return n.Needs }

// direction is the edges of a run that applies, or of one that destroys.
func (c *common) direction(n graph.Node) []string {
	switch {
	case c.destroying():
		return n.DestroyedFirst()
	case c.byID[n.ID].isSelected:
		return n.Predecessors()
	}
	return n.Needs
}

// schedule runs step for each stack that the run has a use for, once those that it waits for are done, and at most
// MaxParallel at a time. A failure blocks what waits for it, and nothing else.
func (c *common) schedule(ctx context.Context, waitsFor edges, step func(*node) error) error {
	done := map[string]chan struct{}{}
	for _, n := range c.nodes {
		done[n.ID] = make(chan struct{})
	}
	slots := make(chan struct{}, max(1, c.MaxParallel))
	var running sync.WaitGroup
	for _, n := range c.nodes {
		running.Go(func() {
			defer close(done[n.ID])
			for _, id := range waitsFor(c.graph.Node(n.ID)) {
				<-done[id]
				if status := c.byID[id].result.Status(); status == Failed || status == Blocked {
					n.result.block(fmt.Sprintf("waits for %s, which did not succeed", id))
					return
				}
			}
			if !n.isInvolved || n.isUnconfigured {
				return
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			if ctx.Err() != nil {
				n.result.block(context.Cause(ctx).Error())
			} else if err := guarded(step, n); err != nil {
				n.result.Err = reworded{
					err,
					n.reword(err.Error()) + c.hintAtConverting(err) + hintAtBootstrap(n, err) + hintAtRevival(n),
				}
			}
		})
	}
	running.Wait()
	return c.failure(ctx)
}

// hintAtConverting follows advice to write a key that another tool's format does not have.
func (c *common) hintAtConverting(err error) string {
	if c.deployment == nil || !c.deployment.IsImported || !errors.Is(err, locate.ErrInDoubt) {
		return ""
	}
	return "\nThose are keys of tfgate's own format, and this prints the file in it: tfgate convert " + process.Quote(
		c.deployment.File,
	)
}

func hintAtBootstrap(n *node, err error) string {
	if n.tracked == nil || n.Bootstrap || !terraform.Is(err, terraform.BucketMissing) {
		return ""
	}
	return "\nThe state's bucket does not exist. Correct its name, or create it, or give the stack that creates it bootstrap: true"
}

// guarded keeps a fault of ours in one stack from ending the process, and with it the other stacks' applies.
func guarded(step func(*node) error, n *node) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in tfgate stopped the stack: %v", cause)
		}
	}()
	return step(n)
}

func (c *common) warnOfStaleDependents() {
	for _, n := range c.nodes {
		if n.isSelected || n.destroys() || n.Revival != nil {
			continue
		}
		for _, taken := range n.Takes() {
			planned := c.byID[taken.Stack].result.Plan
			if planned != nil && slices.Contains(planned.ChangedOutputs, taken.Output) {
				c.Warnf(
					"%s is not selected, and takes the output %s of %s, which changes",
					n.ID,
					taken.Output,
					taken.Stack,
				)
			}
		}
		for _, link := range n.links.states {
			if planned := c.byID[link.from].result.Plan; planned != nil && link.takesAny(planned.ChangedOutputs) {
				c.Warnf("%s is not selected, and reads the state of %s, whose outputs change", n.ID, link.from)
			}
		}
	}
}
