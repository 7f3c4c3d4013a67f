package soak

import (
	"slices"
	"testing"
)

func firstRounds(seed uint64, count int) (all []fault) {
	for r := range schedule(seed) {
		if all, count = append(all, r...), count-1; count == 0 {
			break
		}
	}
	return all
}

func TestTheSeedDecidesTheSchedule(t *testing.T) {
	if !slices.Equal(firstRounds(1, 20), firstRounds(1, 20)) {
		t.Error("one seed gave two schedules")
	}
	if slices.Equal(firstRounds(1, 20), firstRounds(2, 20)) {
		t.Error("two seeds gave one schedule")
	}
}

func TestSixRoundsHaveEveryKind(t *testing.T) {
	for seed := range uint64(50) {
		kinds := map[kind]bool{}
		for _, f := range firstRounds(seed, 6) {
			kinds[f.kind] = true
		}
		if len(kinds) != 16 || kinds[forcedDetach] {
			t.Errorf("seed %d has %v", seed, kinds)
		}
	}
}
