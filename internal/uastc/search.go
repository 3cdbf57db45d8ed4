package uastc

import (
	"math"
	"math/bits"
)

// A plan is a mode with its pattern or its separate channel: all that is
// decided before lines are fitted.
type plan struct {
	mode           *mode
	pattern, apart uint8
	axes           [3]vector // of each subset, or of each plane
	foreseen       float32   // the estimated cost
}

// An attempt is a plan with its lines.
type attempt struct {
	plan
	lines [3]line
	cost  int32 // the squared error, plus the price of the bits
}

// A search finds the block for one tile. It estimates every plan from the
// texels' moments, which is cheap, and fits only those that may win.
type search struct {
	effort
	tile    *tile
	modes   *repertoire
	moments moments
	whole   spread
	plans   []plan
	group   group
	best    attempt
}

// A repertoire is the modes that suit one kind of tile.
type repertoire struct {
	channels    channelSet
	plain, dual []*mode
	apart       []uint8   // the channels that a second plane may take
	split       [][]*mode // by the patterns that they share
}

var (
	opaqueModes = repertoire{0b0111, pick(0, 5, 1, 18), pick(6), []uint8{0, 1, 2}, [][]*mode{pick(4, 2), pick(7), pick(3)}}
	alphaModes  = repertoire{0b1111, pick(12, 10, 14), pick(11, 13), []uint8{alpha, 0, 1, 2}, [][]*mode{pick(9)}}
	greyModes   = repertoire{0b1111, pick(15), pick(17), []uint8{alpha}, [][]*mode{pick(16)}}
)

func pick(indices ...int) (picked []*mode) {
	for _, i := range indices {
		picked = append(picked, &modes[i])
	}
	return picked
}

// repertoireFor keeps opaque tiles out of the alpha modes, which a texture without alpha may not hold.
func repertoireFor(t *tile) *repertoire {
	opaque, grey := true, true
	for i := range t {
		opaque = opaque && t[i][alpha] == 255
		grey = grey && t[i][0] == t[i][1] && t[i][1] == t[i][2]
	}
	switch {
	case opaque:
		return &opaqueModes
	case grey:
		return &greyModes
	}
	return &alphaModes
}

// run leaves the best attempt at t in s.best.
func (s *search) run(t *tile) {
	s.tile, s.modes, s.best.cost = t, repertoireFor(t), math.MaxInt32
	s.moments = momentsOf(t, 0xffff)
	scatter := s.moments.scatter()
	s.whole = scatter.spread()
	for _, m := range s.modes.plain {
		s.consider(plan{mode: m}, []spread{s.whole})
	}
	for _, channel := range s.modes.apart {
		rest, apart := scatter.split(channel)
		for _, m := range s.modes.dual {
			s.consider(plan{mode: m, apart: channel}, []spread{rest, apart})
		}
	}
	s.tryPlans()
	s.considerSplits()
	s.tryPlans()
	s.refine()
}

// consider adds a plan, given the spread of each of its groups.
func (s *search) consider(p plan, spreads []spread) {
	p.foreseen = s.floor(p.mode)
	for i := range spreads {
		p.axes[i] = spreads[i].axis
		p.foreseen += spreads[i].foresee(p.mode, 0)
	}
	s.plans = append(s.plans, p)
}

// floor estimates what a mode costs however well its lines suit the texels.
func (s *search) floor(m *mode) float32 {
	return (&spread{}).foresee(m, 48) + float32(s.price(m))
}

func (s *search) price(m *mode) int32 { return 0 }

// tryPlans fits the most promising plans, and forgets them all.
func (s *search) tryPlans() {
	for range min(s.fits, len(s.plans)) {
		next := &s.plans[0]
		for i := range s.plans {
			if s.plans[i].foreseen < next.foreseen {
				next = &s.plans[i]
			}
		}
		if !s.mayWin(next.foreseen) {
			break
		}
		s.try(next)
		next.foreseen = math.MaxFloat32
	}
	s.plans = s.plans[:0]
}

func (s *search) mayWin(foreseen float32) bool { return foreseen < float32(s.best.cost)*s.hope }

func (s *search) try(p *plan) {
	a := attempt{plan: *p, cost: s.price(p.mode)}
	for i := range p.groups() {
		a.lines[i] = s.gather(p, i).fit(p.axes[i], margins[:1])
		if a.cost += a.lines[i].err; a.cost >= s.best.cost {
			return
		}
	}
	s.best = a
}

// refine spends more on the winner's lines.
func (s *search) refine() {
	a := &s.best
	for i := range a.groups() {
		g, l := s.gather(&a.plan, i), &a.lines[i]
		if l.err == 0 {
			continue
		}
		a.cost -= l.err
		if other := g.fit(a.axes[i], margins[1:s.guesses]); other.err < l.err {
			*l = other
		}
		g.polish(l, s.polishes)
		a.cost += l.err
	}
}

func (p *plan) groups() int { return p.mode.subsets * p.mode.planes() }

// members returns the texels and the channels of the plan's i-th group.
func (p *plan) members(i int) (texels uint16, channels channelSet) {
	channels = 0b1111
	if p.mode.channels == rgb {
		channels = 0b0111
	}
	switch {
	case !p.mode.dualPlane:
		return p.mode.patterns[p.pattern].members[i], channels
	case i == 0:
		return 0xffff, channels &^ (1 << p.apart)
	}
	return 0xffff, 1 << p.apart
}

func (s *search) gather(p *plan, i int) *group {
	texels, channels := p.members(i)
	s.group.mode = p.mode
	s.group.gather(s.tile, texels, channels)
	return &s.group
}

// block returns the attempt as a block without hints.
func (a *attempt) block() block {
	b := block{mode: a.mode, pattern: a.pattern, apart: a.apart}
	for i, l := range a.lines[:a.groups()] {
		subset, plane := i%a.mode.subsets, i/a.mode.subsets
		texels, channels := a.members(i)
		for c := range 4 {
			if channels>>c&1 != 0 {
				b.ends[subset][0][c], b.ends[subset][1][c] = uint8(l.low[c]), uint8(l.high[c])
			}
		}
		for n := 0; texels != 0; n, texels = n+1, texels&(texels-1) {
			b.weights[plane][bits.TrailingZeros16(texels)] = l.weights[n]
		}
	}
	b.fillEnds()
	b.orient()
	return b
}
