package wacz

import (
	"slices"

	"github.com/go-filesystems/warc/check"
)

const specification = "WACZ 1.1.1"

func rule(name string, severity check.Severity, summary string) check.Rule {
	return check.Rule{Name: name, Severity: severity, Section: specification, Summary: summary}
}

var (
	badFormat   = rule("wacz-format", check.Error, "the ZIP file is cut, damaged or unsafe, or holds no WARC")
	badManifest = rule("wacz-manifest", check.Error, "datapackage.json or its digest is missing or malformed")
	missing     = rule("wacz-missing", check.Error, "a listed file is not in the package, or it has no index")
	unlisted    = rule("wacz-unlisted", check.Error, "a member is not in the manifest")
	badMember   = rule("wacz-member", check.Error, "a member is damaged, or fails its CRC")
	wrongSize   = rule("wacz-size", check.Error, "a member does not have the size that the manifest gives")
	wrongHash   = rule("wacz-hash", check.Error, "a member, or the manifest, does not have the hash given for it")
	wrongIndex  = rule("wacz-index", check.Error, "the index is malformed, or disagrees with the records")
	badPages    = rule("wacz-pages", check.Error, "a list of pages is malformed")
	noHash      = rule("wacz-no-hash", check.Warning, "a member has no hash, or one of an unknown kind")
	doubledHash = rule("wacz-doubled-hash", check.Warning, "the hash is js-wacz's, of each 64 KiB twice")
	unplayable  = rule("wacz-layout", check.Warning, "a WARC is deflated, or pages.jsonl is missing")
	signed      = rule("wacz-signature", check.Warning, "the package has a signature, which is not verified")
)

// unreadableRule is that of package check for a failure of the disk or the network.
var unreadableRule = checkRule("unreadable")

func checkRule(name string) check.Rule {
	rules := check.Rules()
	return rules[slices.IndexFunc(rules, func(r check.Rule) bool { return r.Name == name })]
}

// Rules returns those that [Check] adds to the rules of package check.
func Rules() []check.Rule {
	return []check.Rule{
		badFormat, badManifest, missing, unlisted, badMember, wrongSize, wrongHash, wrongIndex, badPages,
		noHash, doubledHash, unplayable, signed,
	}
}
