package selection

import (
	"slices"
	"strings"

	"github.com/go-filesystems/warc/ext/cdx"
)

// offerLine passes a line that may match to OnLine, and reports whether its record is then left out of the job.
func (r *rule) offerLine(e cdx.Entry) (done bool) {
	if r.s.OnLine == nil || e.IsRange() {
		return false
	}
	answered, isSure := r.surelyMatches(e)
	done = r.s.OnLine(e, isSure) && isSure
	if done {
		r.note(answered)
	}
	return done
}

// surelyMatches reports whether a line that may match tells all that the selection asks, and what it then answers.
func (r *rule) surelyMatches(e cdx.Entry) ([]*request, bool) {
	needsRecord := len(r.ordinals)+len(r.ids)+len(r.digests)+len(r.s.Ranges) > 0
	needsOthers := r.wantsOne || r.s.Captures || r.s.Invert
	if needsRecord || needsOthers || e.URL == "" {
		return nil, false
	}
	hasType := func(typ string) bool { return typ != "" && strings.EqualFold(typ, e.RecordType()) }
	lacksType := len(r.types) > 0 && !slices.ContainsFunc(r.types, hasType)
	lacksHTTP := len(r.statuses)+len(r.mediaTypes) > 0 &&
		(e.Status == "" || e.MediaType == "" || e.MediaType == cdx.RevisitType)
	mayBeRespelt := len(r.patterns) > 0 && (strings.Contains(e.URL, "%20") || !isASCII(e.URL))
	if lacksType || lacksHTTP || mayBeRespelt {
		return nil, false
	}
	return r.testURI(nil, e.URL, e.Key)
}
