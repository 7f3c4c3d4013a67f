package wait

import (
	"regexp"
	"sync"
	"time"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
)

// ThrottledWords are those in which a cloud turns calls away because there are too many.
const ThrottledWords = `Too ?Many ?Requests|Request ?Limit ?Exceeded|rate_?Limit_?Exceeded|Rate (?:limit )?exceeded|` +
	`\bThrottling(?:Exception|\.User|:)|\brate[ -]limited|client throttled|(?:is|was|being|been) throttled|` +
	`(?:StatusCode|status code|HTTP|Error)[:= ]{1,2}429\b|rate limit (?:\w+ )?(?:reached|exceeded)|` +
	`Request was denied due to request throttling`

// ResourceExhausted also stands for a node with no free slot, which no prompt helps either.
var throttled = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)code = ResourceExhausted|` + ThrottledWords)
})

// stillRunning reports whether the cloud may be carrying on with the call that gave this error.
func stillRunning(f snapshot.Failure) bool {
	return f.Unfinished() && !throttled().MatchString(f.Message)
}

// Slow reports whether the last call for a VolumeAttachment ran out of time, or met one that is still running.
func Slow(a *snapshot.VolumeAttachment) bool {
	return stillRunning(a.LastError()) && !driver.Named(a.Driver).InOwnBackoff(a.LastError().Message)
}

// Failed reports whether the last call reached the cloud, and got a final error.
func Failed(a *snapshot.VolumeAttachment) bool {
	last := a.LastError()
	return last.Message != "" && !last.Unfinished() && !driver.Named(a.Driver).InOwnBackoff(last.Message)
}

// Prompts are those that one wait has made of one VolumeAttachment's attacher. A change to the object buys one call
// and doubles the attacher's back-off, so each error needs another.
type Prompts struct {
	count int
	// last is when the latest was made, and answered is the time of the error that it followed.
	last, answered time.Time
}

// Add records a prompt.
func (p *Prompts) Add(a *snapshot.VolumeAttachment, now time.Time) {
	p.count, p.last, p.answered = p.count+1, now, a.LastError().At
}

// Due reports whether it is time for the next prompt.
func (p *Prompts) Due(a *snapshot.VolumeAttachment, now time.Time) bool {
	const (
		afterThrottling = time.Minute
		// A call inside a driver's own back-off neither reaches the cloud nor prolongs that back-off.
		inOwnBackOff, longestWhileSlow = 10 * time.Second, 10 * time.Second
		longestAfterFailure            = 30 * time.Second
	)
	last, since := a.LastError(), now.Sub(p.last)
	switch {
	case last.Message == "":
		return false // the first call is still running
	case throttled().MatchString(last.Message):
		return min(since, now.Sub(last.At)) >= afterThrottling
	case p.count > 0 && last.At.Equal(p.answered):
		return since >= longestAfterFailure // the last call is still running, or its answer changed nothing
	case Slow(a):
		return since >= min(time.Duration(p.count)*time.Second, longestWhileSlow)
	case Failed(a):
		return since >= min(time.Second<<min(p.count, 5), longestAfterFailure)
	}
	return since >= inOwnBackOff
}

// MayPrompt reports whether a wait may have the attacher repeat its call, with no step of the plan that says so.
// free is true if the disk has been seen to leave another node, or the user says that no machine uses it.
func MayPrompt(v *snapshot.View, pv *snapshot.PV, a *snapshot.VolumeAttachment, free bool) bool {
	switch {
	case a.Deleting():
		return true
	case a.Attached, len(rivalsOf(v, pv, a.Node)) > 0:
		return false
	case !pv.ForceAttach && driver.Of(pv).Habits.LeavesHeldDisks, free:
		return true
	}
	// Such a driver may take the disk from another machine, so only a call that is under way is followed up.
	return Slow(a) && v.Now.Sub(a.AttachError.At) < 2*callDeadline
}
