package console

import "strconv"

// clearLine is CLEAR LINE. The number is decimal, as SHOW LINES prints it.
func (c *Console) clearLine(r *request) error {
	if err := r.takes(2, 2); err != nil {
		return err
	}
	n, err := strconv.Atoi(r.args[1].text)
	if err != nil {
		return incorrect(r.args[1].text, "expected a line's number, as in SHOW LINES")
	}
	return c.host.ClearLine(n)
}
