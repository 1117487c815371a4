package check

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/syntax"
	"github.com/go-filesystems/warc/internal/uri"
)

// A typeSet is a set of record types.
type typeSet uint8

const (
	warcinfo typeSet = 1 << iota
	response
	resource
	request
	metadata
	revisit
	conversion
	continuation

	anyType  = ^typeSet(0)
	notes    = warcinfo | metadata
	captures = response | resource | request | metadata | revisit
)

var types = map[string]typeSet{
	warc.TypeWarcinfo: warcinfo, warc.TypeResponse: response, warc.TypeResource: resource,
	warc.TypeRequest: request, warc.TypeMetadata: metadata, warc.TypeRevisit: revisit,
	warc.TypeConversion: conversion, warc.TypeContinuation: continuation,
}

// A field is a row of section 5. The Reader has checked the four mandatory ones.
type field struct {
	name      string
	must, may typeSet
	tolerated typeSet // forbidden, but written by common tools
	since11   bool    // in WARC/1.0 it is an extension
	valid     func(string) bool
	form      string // what valid accepts, in words
}

var fields = []field{
	{name: warc.HeaderRecordID, may: anyType, valid: isOwnID, form: idForm},
	{name: warc.HeaderContentLength, may: anyType},
	{name: warc.HeaderDate, may: anyType},
	{name: warc.HeaderType, may: anyType},
	{name: warc.HeaderContentType, may: anyType},
	{name: warc.HeaderConcurrentTo, may: captures, valid: isID, form: idForm},
	{name: warc.HeaderBlockDigest, may: anyType, valid: isDigest, form: digestForm},
	{name: warc.HeaderPayloadDigest, may: anyType &^ notes, tolerated: notes, valid: isDigest, form: digestForm},
	{name: warc.HeaderIPAddress, may: captures, tolerated: conversion, valid: isIP, form: "an IP address"},
	{name: warc.HeaderRefersTo, may: metadata | revisit | conversion, valid: isID, form: idForm},
	{name: warc.HeaderRefersToTargetURI, may: revisit, since11: true},
	{name: warc.HeaderRefersToDate, may: revisit, since11: true, valid: isDate, form: "a UTC timestamp"},
	{name: warc.HeaderTargetURI, must: anyType &^ notes, may: anyType &^ warcinfo},
	{name: warc.HeaderTruncated, may: anyType, valid: isWord, form: "one word"},
	{name: warc.HeaderWarcinfoID, may: anyType &^ warcinfo, tolerated: warcinfo, valid: isID, form: idForm},
	{name: warc.HeaderFilename, may: warcinfo},
	{name: warc.HeaderProfile, must: revisit, may: anyType, valid: isProfile, form: "a URI"},
	{name: warc.HeaderIdentifiedPayloadType, may: anyType &^ notes, valid: isMediaType, form: "a media type"},
	{name: warc.HeaderSegmentNumber, must: continuation, may: anyType, valid: isCount, form: "a number"},
	{name: warc.HeaderSegmentOriginID, must: continuation, may: continuation, valid: isID, form: idForm},
	{name: warc.HeaderSegmentTotalLength, may: continuation, valid: isCount, form: "a number"},
}

const idForm, digestForm = "a URI in angle brackets", "algorithm:value"

func isURI(s string) bool     { return uri.Mend(s) == s }
func isProfile(s string) bool { return isURI(s) || isID(s) }

func isID(s string) bool {
	if _, isUUID := recordid.Parse(s); isUUID {
		return true
	}
	inner, bracketed := syntax.CutBrackets(s)
	return bracketed && inner != "" && isURI(inner)
}

// isOwnID leaves a WARC-Record-ID without brackets to the Reader, which reports it.
func isOwnID(s string) bool { return !strings.HasPrefix(s, "<") || isID(s) }

func isWord(s string) bool { return s != "" && !strings.Contains(s, " ") && !strings.Contains(s, "\t") }

func hasControl(s string) bool {
	for _, c := range []byte(s) {
		if c < ' ' && c != '\t' || c == 0x7f {
			return true
		}
	}
	return false
}

func isMediaType(s string) bool {
	name, _, _ := strings.Cut(s, ";")
	typ, subtype, _ := strings.Cut(strings.TrimSpace(name), "/")
	return isWord(typ) && isWord(subtype)
}

func isIP(s string) bool {
	_, err := netip.ParseAddr(s)
	return err == nil
}

func isCount(s string) bool {
	_, err := strconv.ParseUint(s, 10, 63)
	return err == nil
}

// isDigest leaves the value to the digest rules: one that cannot be decoded matches no data.
func isDigest(s string) bool { return strings.IndexByte(s, ':') > 0 && isWord(s) }

func isDate(s string) bool {
	_, ok := syntax.ParseDate(s)
	return ok
}

// fieldIndex returns where a name is in fields, or -1 if it is an extension in that version of the standard.
func fieldIndex(name, version string) int {
	for i := range fields {
		known := fields[i].name
		if len(known) != len(name) || known != name && !strings.EqualFold(known, name) {
			continue
		}
		if fields[i].since11 && version != warc.Version11 {
			break
		}
		return i
	}
	return -1
}

// checkFields gives at most one finding for each field of the standard, and one for all the others.
func (x *inspection) checkFields() {
	typ, known := types[x.typ]
	if !known {
		x.add(unknownType, "", x.typ, "WARC-Type %.200q is not in the standard", x.typ)
	}
	var seen, repeated uint32 // a bit for each of fields
	badExtension := false
	for _, f := range x.rec.Header {
		i := fieldIndex(f.Name, x.rec.Version)
		if i < 0 {
			if !badExtension && hasControl(f.Value) {
				badExtension = true
				x.addControl(f)
			}
			continue
		}
		bit, def := uint32(1)<<i, &fields[i]
		switch {
		case repeated&bit != 0:
		case seen&bit != 0 && def.name != warc.HeaderConcurrentTo:
			repeated |= bit
			x.add(fieldRepeated, "", f.Value, "%s is repeated", def.name)
		default:
			x.checkField(def, f.Value, typ)
		}
		seen |= bit
	}
	for i := range fields {
		if def := &fields[i]; def.must&typ != 0 && seen&(1<<i) == 0 {
			x.add(fieldMissing, def.name, "", "a %s record must have %s", x.typ, def.name)
		}
	}
	x.checkContentType()
	x.checkDate()
	x.checkSegmentNumber()
	if typ == revisit {
		x.checkProfile()
	}
}

// checkField checks a field of a record whose type is typ, or 0 if that is not in the standard.
func (x *inspection) checkField(def *field, value string, typ typeSet) {
	switch {
	case def.tolerated&typ != 0:
		x.add(fieldUnusual, "", value, "a %s record should not have %s", x.typ, def.name)
	case def.name == warc.HeaderRefersToTargetURI && x.isAttachment():
		x.add(attachment, "", value, "%s ties this file to a page; the standard keeps it for revisits", def.name)
	case typ != 0 && def.may&typ == 0:
		x.add(fieldForbidden, "", value, "a %s record must not have %s", x.typ, def.name)
	case def.valid != nil && !def.valid(value):
		x.add(fieldSyntax, def.form, value, "%s %.200q is not %s", def.name, value, def.form)
	case def.name == warc.HeaderTargetURI || def.name == warc.HeaderRefersToTargetURI:
		x.checkURI(def.name, value)
	case hasControl(value):
		x.addControl(warc.Field{Name: def.name, Value: value})
	}
}

func (x *inspection) addControl(f warc.Field) {
	x.add(fieldSyntax, "text", f.Value, "%.200s %.200q holds a control character", f.Name, f.Value)
}

// isAttachment reports whether the record is a file that the crawler has made of a page, such as a screenshot.
func (x *inspection) isAttachment() bool {
	isDocument := x.typ == warc.TypeResponse || x.typ == warc.TypeResource
	return isDocument && strings.HasPrefix(x.rec.TargetURI(), "file:")
}

func (x *inspection) checkURI(name, value string) {
	bare, bracketed := syntax.CutBrackets(value)
	if bracketed && x.rec.Version == warc.Version11 {
		x.add(targetURI, bare, value, "%s has angle brackets, which only WARC/1.0 allows", name)
	}
	if mended := uri.Mend(bare); mended != bare {
		x.add(targetURI, mended, bare, "%s %.200q is not a valid URI", name, bare)
	}
}

func (x *inspection) checkContentType() {
	switch mediaType := x.rec.ContentType(); {
	case mediaType == "" && x.at.Size > 0 && x.typ != warc.TypeContinuation:
		x.add(fieldUnusual, warc.HeaderContentType, "", "a record with a block should have Content-Type")
	case mediaType != "" && !isMediaType(mediaType):
		x.add(fieldUnusual, "a media type", mediaType, "Content-Type %.200q is not a media type", mediaType)
	}
}

func (x *inspection) checkDate() {
	date := x.rec.Header.Get(warc.HeaderDate)
	if x.rec.Version == warc.Version10 && len(date) != len("2006-01-02T15:04:05Z") && isDate(date) {
		x.add(fieldUnusual, "whole seconds", date, "WARC/1.0 dates are in whole seconds, unlike %q", date)
	}
}

func (x *inspection) checkSegmentNumber() {
	text := x.rec.Header.Get(warc.HeaderSegmentNumber)
	if text == "" {
		return
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && !mayBeSegment(x.typ, number) {
		x.add(segments, "", text, "a %s record cannot be segment %d", x.typ, number)
	}
}

// checkProfile goes by the end of the URI, which writers spell for several versions of the standard.
func (x *inspection) checkProfile() {
	profile, _ := syntax.CutBrackets(x.rec.Header.Get(warc.HeaderProfile))
	switch {
	case strings.HasSuffix(profile, "identical-payload-digest"):
		if !x.rec.Header.Has(warc.HeaderPayloadDigest) {
			const name = warc.HeaderPayloadDigest
			x.add(fieldMissing, name, "", "a revisit with this profile must have %s", name)
		}
	case profile != "" && !strings.HasSuffix(profile, "server-not-modified"):
		x.add(unknownProfile, "", profile, "WARC-Profile %.200q is unknown, so the revisit is not resolved", profile)
	}
}
