package debuginfo

import "slices"

// A Scope finds names as C would at some address. Failing that, it looks in
// every other file, so that their static variables and types can be used too.
type Scope struct {
	*Info
	Function *Function // nil outside any
	PC       uint32
}

// ScopeAt returns the scope of the code at pc.
func (info *Info) ScopeAt(pc uint32) Scope { return Scope{info, info.FunctionAt(pc), pc} }

// Locals returns the function's parameters and the variables of the blocks around PC.
func (s Scope) Locals() []*Variable {
	if s.Function == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Function.Variables), func(v *Variable) bool {
		return v.Scope != nil && !slices.ContainsFunc(v.Scope, func(r Range) bool { return r.Holds(s.PC) })
	})
}

// Variable returns the variable of a name, or nil.
func (s Scope) Variable(name string) (found *Variable) {
	for _, v := range slices.Backward(s.Locals()) { // the innermost is declared last
		if v.Name == name {
			return v
		}
	}
	// A file that only declares a variable may know less of its type than another.
	rank := func(v *Variable) (n int) {
		for _, good := range []bool{v.External, !lacking(v.Type), v.Type.Bytes() > 0} {
			if n *= 2; good {
				n++
			}
		}
		return n
	}
	for i, u := range s.units() {
		for _, v := range u.Variables {
			if v.Name == name && i == 0 && s.Function != nil && !v.External {
				return v
			} else if v.Name == name && (found == nil || rank(v) > rank(found)) {
				found = v
			}
		}
	}
	return found
}

// FunctionNamed returns a function, or nil.
func (s Scope) FunctionNamed(name string) (found *Function) {
	if s.Info == nil {
		return nil
	}
	for _, f := range s.Functions {
		if f.Name == name && (found == nil || s.Function != nil && f.Unit == s.Function.Unit) {
			found = f
		}
	}
	return found
}

// FunctionWith returns a function that has a variable of a name, or nil.
func (s Scope) FunctionWith(variable string) *Function {
	if s.Info == nil {
		return nil
	}
	for _, f := range s.Functions {
		if slices.ContainsFunc(f.Variables, func(v *Variable) bool { return v.Name == variable }) {
			return f
		}
	}
	return nil
}

// units returns all of them, the present one first.
func (s Scope) units() []*Unit {
	switch {
	case s.Info == nil:
		return nil
	case s.Function == nil:
		return s.Units
	}
	return append([]*Unit{s.Function.Unit}, s.Units...)
}

func (s Scope) findType(in func(*Types) *Type) *Type {
	if s.Function != nil && in(&s.Function.Types) != nil {
		return in(&s.Function.Types)
	}
	for _, u := range s.units() {
		if t := in(&u.Types); t != nil {
			return t
		}
	}
	return nil
}

// Type returns the type of a name such as "struct proc" or "caddr_t", or nil.
func (s Scope) Type(name string) *Type {
	return s.findType(func(types *Types) *Type { return types.named[name] })
}

// EnumWith returns the enum that has an enumerator, or nil.
func (s Scope) EnumWith(name string) *Type {
	return s.findType(func(types *Types) *Type { return types.enumerators[name] })
}

// RecordWith returns the only kind of structure that has a member, or nil. It
// serves for a pointer whose own file does not say what it points to.
func (s Scope) RecordWith(member string) (found *Type) {
	if s.Info == nil {
		return nil
	}
	for _, t := range s.Records {
		if slices.ContainsFunc(t.Members, func(m Member) bool { return m.Name == member }) {
			if found != nil && (found.Name != t.Name || found.Size != t.Size) {
				return nil
			}
			found = t
		}
	}
	return found
}
