package connect

import (
	"regexp"
	"strings"
)

// The parts of a name that depend on the data.
const (
	anyText = "*"
	anyDate = "\x00" // in the record's dateFormat; "*" in a uid
)

const maxTopicLength = 249

var (
	starRun    = regexp.MustCompile(`[*\x00]+`)
	dateLetter = regexp.MustCompile(`'[^']*'|[A-Za-z]`)
	notInTopic = regexp.MustCompile(`[^A-Za-z0-9._*-]`)
)

func isPattern(name string) bool { return strings.ContainsAny(name, anyText+anyDate) }

func starred(name string) string { return starRun.ReplaceAllString(name, anyText) }

// samples are two fillings of a name's open parts, with no character in common.
func (r *record) samples() [2][2]string {
	date := func(digit string) string {
		return dateLetter.ReplaceAllStringFunc(r.dateFormat, func(part string) string {
			if part[0] == '\'' {
				return strings.Trim(part, "'")
			}
			return digit
		})
	}
	return [2][2]string{{"qzxqj", date("7")}, {"vkwyf", date("8")}}
}

func fill(name string, sample [2]string) string {
	return strings.NewReplacer(anyText, sample[0], anyDate, sample[1]).Replace(name)
}

// rename applies a rule for names to the topic. A topic with open parts is
// renamed with two fillings, and what differs between the results stays open.
func (r *record) rename(rule func(topic string) string) string {
	if !isPattern(r.topic) {
		return rule(r.topic)
	}
	var results [2]string
	for i, sample := range r.samples() {
		results[i] = strings.ReplaceAll(rule(fill(r.topic, sample)), sample[0], anyText)
		if sample[1] != "" {
			results[i] = strings.ReplaceAll(results[i], sample[1], anyDate)
		}
	}
	a, b := results[0], results[1]
	if a == b {
		return a
	}
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return a[:head] + anyText + a[len(a)-tail:]
}

// fits reports whether the record's topic may be that one. A date must look
// like one, so that "orders-archive" is no day of "orders".
func (r *record) fits() func(topic string) bool {
	date := dateLetter.ReplaceAllStringFunc(regexp.QuoteMeta(r.dateFormat), func(part string) string {
		switch {
		case part[0] == '\'':
			return strings.Trim(part, "'")
		case strings.ContainsAny(part, "EaGzZX") || part == "M" && strings.Contains(r.dateFormat, "MMM"):
			return ".*"
		}
		return `\d+`
	})
	pattern := strings.NewReplacer(`\*`, ".+", anyDate, date).Replace(regexp.QuoteMeta(r.topic))
	re, err := regexp.Compile("^" + pattern + "$")
	return func(topic string) bool { return err == nil && re.MatchString(topic) }
}
