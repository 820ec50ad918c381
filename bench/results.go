package main

import (
	"fmt"
	"slices"
	"strings"
)

type series struct{ measure, style string }

type results struct {
	styles   []style
	measures []string
	samples  map[series][]float64
}

func (r *results) add(s series, v float64) {
	if !slices.Contains(r.measures, s.measure) {
		r.measures = append(r.measures, s.measure)
	}
	r.samples[s] = append(r.samples[s], v)
	slices.Sort(r.samples[s])
}

func (r *results) median(s series) float64 {
	all := r.samples[s]
	return (all[(len(all)-1)/2] + all[len(all)/2]) / 2
}

func number(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", v)
}

// table gives each median with its range, and as a multiple of the last style's.
func (r *results) table(n int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n| %d objects |", n)
	for _, s := range r.styles {
		fmt.Fprintf(&b, " %s |", s.name)
	}
	b.WriteString("\n|---|" + strings.Repeat("---|", len(r.styles)))
	for _, measure := range r.measures {
		fmt.Fprintf(&b, "\n| %s |", measure)
		ours := series{measure, r.styles[len(r.styles)-1].name}
		for _, s := range r.styles {
			this := series{measure, s.name}
			b.WriteString(" " + number(r.median(this)))
			if low, high := number(slices.Min(r.samples[this])), number(slices.Max(r.samples[this])); low != high {
				fmt.Fprintf(&b, " (%s–%s)", low, high)
			}
			if this != ours && r.median(ours) > 0 {
				fmt.Fprintf(&b, ", **%sx**", number(r.median(this)/r.median(ours)))
			}
			b.WriteString(" |")
		}
	}
	return b.String() + "\n"
}

// chart draws the medians of a whole life as three groups of bars.
func (r *results) chart(n int) string {
	const panel, label, longest, row = 350, 140, 150, 24
	var b strings.Builder
	height := 70 + row*len(r.styles)
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+"\n", 3*panel, height)
	fmt.Fprintf(&b, `<rect width="100%%" height="100%%" fill="#fff"/><text x="10" y="%d" fill="#666">%d objects, %d workers, kube-apiserver on the same machine; less is better</text>`+"\n", height-10, n, workers)
	for i, measure := range []string{measureReady, measureWrites, measureCPU} {
		x, most := 10+i*panel, 0.0
		for _, s := range r.styles {
			most = max(most, r.median(series{measure, s.name}))
		}
		fmt.Fprintf(&b, `<text x="%d" y="22" font-weight="bold">%s</text>`+"\n", x, measure)
		for j, s := range r.styles {
			v, y, colour := r.median(series{measure, s.name}), 36+j*row, "#adb5bd"
			if j == len(r.styles)-1 {
				colour = "#1c7ed6"
			}
			width := int(v / most * longest)
			fmt.Fprintf(&b, `<text x="%d" y="%d">%s</text><rect x="%d" y="%d" width="%d" height="17" fill="%s"/><text x="%d" y="%[2]d">%[9]s</text>`+"\n",
				x, y+13, s.name, x+label, y, width, colour, x+label+width+5, number(v))
		}
	}
	return b.String() + "</svg>\n"
}
