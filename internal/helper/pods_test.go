package helper

import (
	"errors"
	"testing"
)

func TestWhichFailuresSpareTheOtherNodes(t *testing.T) {
	all, likely, one := stopped(everyNode, "policy"), stopped(likelyEveryNode, "pull"), stopped(oneNode, "kubelet")
	for name, c := range map[string]struct {
		starts []error
		want   error
	}{
		"a policy":                     {[]error{all}, all},
		"two pulls":                    {[]error{likely, likely}, nil},
		"three pulls":                  {[]error{likely, likely, likely}, likely},
		"some nodes have the image":    {[]error{nil, likely, likely, likely}, nil},
		"a slower node has the image":  {[]error{likely, likely, likely, nil}, nil},
		"each node has its own reason": {[]error{one, one, one, one}, nil},
	} {
		var p Pods
		for _, err := range c.starts {
			p.settle(&helper{started: make(chan struct{})}, nil, err)
		}
		if !errors.Is(p.barred, c.want) {
			t.Errorf("%s: the next node gets %v, want %v", name, p.barred, c.want)
		}
	}
}
