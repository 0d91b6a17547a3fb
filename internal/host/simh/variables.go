package simh

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// A reference is %%, an argument such as %1, or %NAME%. After ~ come the parts of a path that are wanted.
var reference = pattern(`%(?:%|(~[fpnx]*)?(?:([\d*])|([^%\s]+)%?))`)

var errLongLine = fmt.Errorf("a line may have %d characters", maxLine)

// expand puts the values of a line's variables in their places. One that has no value leaves nothing.
func (r *reader) expand(line string) (expanded string, err error) {
	length := len(line)
	if length > maxLine {
		return "", errLongLine
	}
	expanded = reference().ReplaceAllStringFunc(line, func(text string) string {
		var value string
		parts := reference().FindStringSubmatch(text)
		switch args := r.frame.args; {
		case text == "%%":
			return "%"
		case parts[2] == "*":
			value = strings.Join(args[1:], " ")
		case parts[2] != "" && int(parts[2][0]-'0') < len(args):
			value = args[parts[2][0]-'0']
		case strings.Contains(parts[3], ":"):
			err = fmt.Errorf("%s: a part of a variable is not supported", text)
		case parts[3] != "":
			value = r.variable(parts[3])
		}
		if parts[1] != "" {
			value = pathParts(wholeName(value), parts[1][1:])
		}
		if length += len(value) - len(text); length > maxLine {
			value, err = "", errLongLine
		}
		return value
	})
	const costOfCharacter = 16
	return strings.TrimSpace(expanded), cmp.Or(err, r.count(costOfCharacter*max(length, len(line))))
}

// pathParts gives the full path, folder, name or extension for each of the letters f, p, n and x.
func pathParts(path, letters string) string {
	if letters == "" {
		return path
	}
	full, _ := filepath.Abs(path) // without a current folder, the file could not have been read
	folder, base := filepath.Split(full)
	extension := filepath.Ext(base)
	return strings.NewReplacer("f", full, "p", folder, "n", strings.TrimSuffix(base, extension), "x", extension).Replace(letters)
}

var builtIn = map[string]string{
	"SIM_NAME": "VAX 11/780", "SIM_BIN_NAME": "vax780", "SIM_MAJOR": "4", "SIM_MINOR": "1", "SIM_REGEX_TYPE": "RE2", "STATUS": "00000000",
	"SIM_OSTYPE": map[string]string{"linux": "Linux", "darwin": "Darwin", "freebsd": "FreeBSD", "windows": "Windows"}[runtime.GOOS],
}

// clockLayouts are the variables that give the time.
var clockLayouts = map[string]string{
	"DATE": time.DateOnly, "TIME": time.TimeOnly, "DATETIME": "2006-01-02T15:04:05", "CTIME": time.ANSIC, "LDATE": "01/02/06", "LTIME": "03:04:05 PM",
	"DATE_YYYY": "2006", "DATE_YY": "06", "DATE_MM": "01", "DATE_MMM": "Jan", "DATE_MONTH": "January", "DATE_DD": "02", "DATE_JJJ": "002",
	"TIME_HH": "15", "TIME_MM": "04", "TIME_SS": "05",
}

func (r *reader) variable(name string) string {
	upper := strings.ToUpper(name)
	if value, ok := r.variables[upper]; ok {
		return value
	}
	for _, name := range []string{name, upper} {
		if value, ok := os.LookupEnv(name); ok {
			if !placeVariable().MatchString(name) {
				r.givePrivate("the variable " + name)
			}
			return value
		}
	}
	now := time.Now()
	switch upper {
	case "DATE_19XX_YY":
		return strconv.Itoa(twinYear(now.Year()) % 100)
	case "DATE_19XX_YYYY":
		return strconv.Itoa(twinYear(now.Year()))
	}
	return builtIn[upper] + now.Format(clockLayouts[upper])
}

// twinYear returns a year before 2000 with the same calendar, for guests that know no later ones.
func twinYear(year int) int {
	for year >= 2000 {
		year -= 28
	}
	return year
}

// setVariable is SET ENVIRONMENT. It does not change this program's own environment.
func (r *reader) setVariable(options switches, text string) (err error) {
	if options.has("p") {
		if _, text, err = cutQuoted(text); err != nil {
			return err
		}
		r.notef("taking the default answer, %s", text)
	}
	name, value, _ := strings.Cut(text, "=")
	name, value = strings.ToUpper(strings.TrimSpace(name)), strings.TrimSpace(value)
	if options.has("s") {
		value, _, err = cutString(value)
	}
	switch _, notNumber := strconv.ParseInt(value, 0, 64); {
	case options.has("a") && notNumber != nil:
		return errors.New("arithmetic is not supported")
	case r.inAction():
		return errors.New("an EXPECT cannot set a variable")
	}
	r.variables[name] = value
	return err
}
