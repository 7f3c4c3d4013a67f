package resident

import (
	"slices"
	"testing"
)

func TestOnlyWhatTheFileCanGiveBackIsShed(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 7 /bin/code
Anonymous: 0 kB
Swap: 0 kB
2000-3000 r--p 00001000 fe:00 7 /bin/relocated
Anonymous: 4 kB
Swap: 0 kB
3000-4000 r--p 00002000 fe:00 7 /bin/relocated and swapped out
Anonymous: 0 kB
Swap: 4 kB
4000-5000 rw-p 00003000 fe:00 7 /bin/data
Anonymous: 0 kB
Swap: 0 kB
5000-6000 r-xp 00000000 00:00 0 [vdso]
Anonymous: 0 kB
Swap: 0 kB
6000-7000 ---p 00000000 00:00 0
Anonymous: 0 kB
Swap: 0 kB
`
	if got := untouched(smaps); !slices.Equal(got, []mapping{{0x1000, 0x2000}}) {
		t.Errorf("got %x", got)
	}
}
