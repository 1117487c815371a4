package check

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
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
	captures = response | resource | request | metadata | revisit
)

var types = map[string]typeSet{
	warc.TypeWarcinfo: warcinfo, warc.TypeResponse: response, warc.TypeResource: resource, warc.TypeRequest: request,
	warc.TypeMetadata: metadata, warc.TypeRevisit: revisit, warc.TypeConversion: conversion, warc.TypeContinuation: continuation,
}

// A field is a row of section 5. The Reader has checked the four mandatory ones.
type field struct {
	name      string
	must, may typeSet
	tolerated typeSet // forbidden, but written by common tools
	since11   bool
	valid     func(string) bool
	form      string
}

var fields = []field{
	{name: warc.HeaderRecordID, may: anyType, valid: func(s string) bool { return !strings.HasPrefix(s, "<") || isID(s) }, form: idForm},
	{name: warc.HeaderContentLength, may: anyType},
	{name: warc.HeaderDate, may: anyType},
	{name: warc.HeaderType, may: anyType},
	{name: warc.HeaderContentType, may: anyType},
	{name: warc.HeaderConcurrentTo, may: captures, valid: isID, form: idForm},
	{name: warc.HeaderBlockDigest, may: anyType, valid: isDigest, form: digestForm},
	{name: warc.HeaderPayloadDigest, may: anyType &^ (warcinfo | metadata), tolerated: warcinfo | metadata, valid: isDigest, form: digestForm},
	{name: warc.HeaderIPAddress, may: captures, tolerated: conversion, valid: isIP, form: "an IP address"},
	{name: warc.HeaderRefersTo, may: metadata | revisit | conversion, valid: isID, form: idForm},
	{name: warc.HeaderRefersToTargetURI, may: revisit, since11: true},
	{name: warc.HeaderRefersToDate, may: revisit, since11: true, valid: isDate, form: "a UTC timestamp"},
	{name: warc.HeaderTargetURI, must: anyType &^ (warcinfo | metadata), may: anyType &^ warcinfo},
	{name: warc.HeaderTruncated, may: anyType, valid: isWord, form: "one word"},
	{name: warc.HeaderWarcinfoID, may: anyType &^ warcinfo, tolerated: warcinfo, valid: isID, form: idForm},
	{name: warc.HeaderFilename, may: warcinfo},
	{name: warc.HeaderProfile, must: revisit, may: anyType, valid: func(s string) bool { return isURI(s) || isID(s) }, form: "a URI"},
	{name: warc.HeaderIdentifiedPayloadType, may: anyType &^ (warcinfo | metadata), valid: isMediaType, form: "a media type"},
	{name: warc.HeaderSegmentNumber, must: continuation, may: anyType, valid: isCount, form: "a number"},
	{name: warc.HeaderSegmentOriginID, must: continuation, may: continuation, valid: isID, form: idForm},
	{name: warc.HeaderSegmentTotalLength, may: continuation, valid: isCount, form: "a number"},
}

const idForm, digestForm = "a URI in angle brackets", "algorithm:value"

func isURI(s string) bool { return uri.Mend(s) == s }
func isID(s string) bool {
	return len(s) > 2 && s[0] == '<' && s[len(s)-1] == '>' && isURI(s[1:len(s)-1])
}
func isWord(s string) bool { return s != "" && !strings.Contains(s, " ") && !strings.Contains(s, "\t") }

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
	_, err := (&warc.Record{Header: warc.Header{{Name: warc.HeaderDate, Value: s}}}).Date()
	return err == nil && (strings.HasSuffix(s, "Z") || len(s) <= len("2006-01-02"))
}

func fieldIndex(name string) int {
	for i := range fields {
		if known := fields[i].name; len(known) == len(name) && (known == name || strings.EqualFold(known, name)) {
			return i
		}
	}
	return -1
}

func (x *inspection) checkFields() {
	rec := x.rec
	typeName := rec.Type()
	typ, known := types[typeName]
	if !known {
		x.add(unknownType, "", typeName, "WARC-Type %.200q is not in the standard", typeName)
	}
	var seen, repeated uint32
	for _, f := range rec.Header {
		i := fieldIndex(f.Name)
		if i < 0 || fields[i].since11 && rec.Version != warc.Version11 {
			continue // an extension
		}
		def := &fields[i]
		switch {
		case repeated&(1<<i) != 0:
		case seen&(1<<i) != 0 && def.name != warc.HeaderConcurrentTo:
			repeated |= 1 << i
			x.add(fieldRepeated, "", f.Value, "%s is repeated", def.name)
		case def.tolerated&typ != 0:
			x.add(fieldUnusual, "", f.Value, "a %s record should not have %s", typeName, def.name)
		case known && def.may&typ == 0:
			x.add(fieldForbidden, "", f.Value, "a %s record must not have %s", typeName, def.name)
		case def.valid != nil && !def.valid(f.Value):
			x.add(fieldSyntax, def.form, f.Value, "%s %.200q is not %s", def.name, f.Value, def.form)
		case def.name == warc.HeaderTargetURI || def.name == warc.HeaderRefersToTargetURI:
			x.checkURI(def.name, f.Value)
		case def.valid == nil && strings.ContainsFunc(f.Value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
			x.add(fieldSyntax, "text", f.Value, "%s %.200q holds a control character", def.name, f.Value)
		}
		seen |= 1 << i
	}
	for i := range fields {
		if def := &fields[i]; def.must&typ != 0 && seen&(1<<i) == 0 {
			x.add(fieldMissing, def.name, "", "a %s record must have %s", rec.Type(), def.name)
		}
	}
	x.checkCombinations(typ)
}

func (x *inspection) checkURI(name, value string) {
	bare := value
	if len(value) > 1 && value[0] == '<' && value[len(value)-1] == '>' {
		if bare = value[1 : len(value)-1]; x.rec.Version == warc.Version11 {
			x.add(targetURI, bare, value, "%s has angle brackets, which only WARC/1.0 allows", name)
		}
	}
	if mended := uri.Mend(bare); mended != bare {
		x.add(targetURI, mended, bare, "%s %.200q is not a valid URI", name, bare)
	}
}

func (x *inspection) checkCombinations(typ typeSet) {
	h := x.rec.Header
	if mediaType := x.rec.ContentType(); mediaType == "" && x.at.Size > 0 && typ != continuation {
		x.add(fieldUnusual, warc.HeaderContentType, "", "a record with a block should have Content-Type")
	} else if mediaType != "" && !isMediaType(mediaType) {
		x.add(fieldUnusual, "a media type", mediaType, "Content-Type %.200q is not a media type", mediaType)
	}
	if date := h.Get(warc.HeaderDate); x.rec.Version == warc.Version10 && len(date) != len("2006-01-02T15:04:05Z") && isDate(date) {
		x.add(fieldUnusual, "whole seconds", date, "WARC/1.0 dates are in whole seconds, unlike %q", date)
	}
	if typ == revisit && strings.Contains(h.Get(warc.HeaderProfile), "/identical-payload-digest") && !h.Has(warc.HeaderPayloadDigest) {
		x.add(fieldMissing, warc.HeaderPayloadDigest, "", "a revisit with this profile must have WARC-Payload-Digest")
	}
	if number, err := strconv.Atoi(h.Get(warc.HeaderSegmentNumber)); err == nil && (number < 1 || (number == 1) == (typ == continuation)) {
		x.add(segments, "", fmt.Sprint(number), "a %s record cannot be segment %d", x.rec.Type(), number)
	}
}
