package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc"
)

// completeWith has the shell offer values for a flag. For one that takes a list, it does so after each comma too.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	isList := strings.HasSuffix(cmd.Flag(flag).Value.Type(), "Slice")
	complete := func(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		var earlier string
		if isList {
			earlier = typed[:strings.LastIndexByte(typed, ',')+1]
		}
		for _, value := range values {
			if strings.HasPrefix(earlier+value, typed) && !slices.Contains(strings.Split(earlier, ","), value) {
				offers = append(offers, earlier+value)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only for a flag that has one already
}

// completeSelection deals with the flags that select records, so that only those which take a file offer files.
func completeSelection(cmd *cobra.Command) {
	completeWith(cmd, "type", warc.TypeWarcinfo, warc.TypeResponse, warc.TypeResource, warc.TypeRequest,
		warc.TypeMetadata, warc.TypeRevisit, warc.TypeConversion, warc.TypeContinuation)
	completeWith(cmd, "status", "2xx", "3xx", "4xx", "5xx", "200", "301", "302", "304", "404")
	completeWith(cmd, "mime", "text/html", "text/plain", "text/css", "application/json", "application/pdf")
	for flag := range strings.FieldsSeq("record id offset length url at prefix domain match digest from to") {
		completeWith(cmd, flag)
	}
}
