package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/report"
)

// outputFlag is -o. Every command offers text and JSON.
type outputFlag struct {
	format report.Format
	others []report.Format
}

// offer adds formats, and must come before bind. A command that changes something adds none.
func (o *outputFlag) offer(formats ...report.Format) { o.others = formats }

func (o *outputFlag) bind(flags *pflag.FlagSet) {
	o.format = report.Text
	formats := append([]report.Format{report.Text, report.JSON}, o.others...)
	flags.VarP(oneOf(&o.format, formats...), "output", "o", "output format")
}

// narration is where plans and other words for a person go: standard output,
// unless that is kept for a document that a program reads.
func (o *outputFlag) narration(s Streams) io.Writer {
	if o.format == report.Text || o.format == report.Wide {
		return s.Out
	}
	return s.Err
}

// choice is a flag that takes one of a fixed set of words.
type choice[T ~string] struct {
	value   *T
	allowed []T
}

func oneOf[T ~string](value *T, allowed ...T) choice[T] {
	return choice[T]{value, allowed}
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return join(c.allowed, "|") }

func (c choice[T]) words() []string { return strings.Split(c.Type(), "|") }

func (c choice[T]) Set(word string) error {
	if !slices.Contains(c.allowed, T(word)) {
		return fmt.Errorf("choose from %s", join(c.allowed, ", "))
	}
	*c.value = T(word)
	return nil
}

// allowFlag is --allow: the risks that the user accepts. It may be repeated,
// and takes a list with commas.
type allowFlag []finding.Risk

func (a *allowFlag) String() string { return join(*a, ",") }
func (a *allowFlag) Type() string   { return "RISK" }

func (a *allowFlag) words() []string { return riskOf(nil).words() }

func riskOf(value *finding.Risk) choice[finding.Risk] {
	return oneOf(value, finding.Safe, finding.Disruptive, finding.Lossy)
}

func (a *allowFlag) Set(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		var risk finding.Risk
		if err := riskOf(&risk).Set(strings.TrimSpace(word)); err != nil {
			return err
		}
		*a = append(*a, risk)
	}
	return nil
}

func join[T ~string](words []T, separator string) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, separator)
}
