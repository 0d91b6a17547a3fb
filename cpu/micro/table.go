package micro

// Property is a set of facts that hold for every operation with a given Code.
type Property uint16

// The properties.
const (
	Attempt        Property = 1 << iota // handles an easy case, or does nothing and gives Declined
	Float                               // floating-point arithmetic in the operation's Format
	Memory                              // refers to virtual memory
	Probe                               // checks memory without moving any data
	Conditional                         // a conditional branch
	Control                             // any other transfer of control, or work for the processor
	Timing                              // reports to the timing model
	MayExit                             // may leave the block, if only by a fault
	endsBlock                           // never goes on to the next operation
	readsFlags                          // takes the condition codes as an input
	commutes                            // a and b may be swapped
	zeroIsIdentity                      // the result is a when b is zero
)

// Is reports whether the code has any of the properties.
func (c Code) Is(p Property) bool { return table[c].properties&p != 0 }

// Sets returns the groups of condition codes that the code sets, as the
// attributes that would mark them dead.
func (c Code) Sets() Attr { return table[c].sets }

func (c Code) String() string { return table[c].name }

// table describes each code. Its operands column lists the fields in use: D and X
// are registers, a and b values, @ the address, M the masked register A&ImmA,
// T a constant in ImmB, and O an opcode. The tests verify every flow against it.
var table = [NumCodes]struct {
	name, operands string
	properties     Property
	sets           Attr
}{
	Nop:           {"nop", "", 0, 0},
	Lea:           {"lea", "D, @", 0, 0},
	Step:          {"step", "D, @", 0, 0},
	Minus:         {"minus", "D, a, b", 0, 0},
	Below:         {"below", "D, a, b", 0, 0},
	Pair:          {"pair", "D, a, b", 0, 0},
	Times:         {"times", "D, a, b", commutes, 0},
	TimesHi:       {"timeshi", "D, a, b", commutes, 0},
	And:           {"and", "D, a, b", commutes, 0},
	Or:            {"or", "D, a, b", commutes | zeroIsIdentity, 0},
	Xor:           {"xor", "D, a, b", commutes | zeroIsIdentity, 0},
	Left:          {"left", "D, a, b", zeroIsIdentity, 0},
	Right:         {"right", "D, a, b", zeroIsIdentity, 0},
	RightS:        {"rights", "D, a, b", zeroIsIdentity, 0},
	Rotate:        {"rotate", "D, a, b", zeroIsIdentity, 0},
	Lowest:        {"lowest", "D, a", 0, 0},
	Extend:        {"extend", "D, a", 0, 0},
	Merge:         {"merge", "D, a", 0, 0},
	FlushPage:     {"flushpage", "D, a", 0, 0},
	GetCodes:      {"getcodes", "D", readsFlags, 0},
	Copy:          {"copy", "D, a, b, X", Attempt, 0},
	Fill:          {"fill", "D, a, b, X", Attempt, 0},
	Find:          {"find", "D, a, b, X", Attempt, 0},
	Differ:        {"differ", "D, a, b, X", Attempt, 0},
	StoreAs:       {"storeas", "D, a, b, X", Attempt, 0},
	LoadPhysical:  {"loadphysical", "D, a, b", Attempt, 0},
	CheckAccess:   {"checkaccess", "D, a, b", Attempt, 0},
	Move:          {"move", "D, a", 0, DeadNZV},
	FloatTest:     {"ftest", "D, a", 0, DeadNZV},
	Count:         {"count", "D, a, b", 0, DeadNZV},
	TestPair:      {"testpair", "D, a, b", 0, DeadNZV},
	Narrow:        {"narrow", "D, a", 0, AllFlags},
	SetCodes:      {"setcodes", "D, a", 0, AllFlags},
	FloatDone:     {"fdone", "D, a", 0, AllFlags},
	Add:           {"add", "D, a, b", 0, AllFlags},
	Sub:           {"sub", "D, a, b", 0, AllFlags},
	Mul:           {"mul", "D, a, b", 0, AllFlags},
	Div:           {"div", "D, a, b", 0, AllFlags},
	DivPair:       {"divpair", "D, a, b", 0, AllFlags},
	Shift:         {"shift", "D, a, b", 0, AllFlags},
	Compare:       {"compare", "D, a, b", 0, AllFlags},
	AddCarry:      {"addcarry", "D, a, b", readsFlags, AllFlags},
	SubCarry:      {"subcarry", "D, a, b", readsFlags, AllFlags},
	FloatMove:     {"fmove", "D, a, b", Float | MayExit, 0},
	FloatAdd:      {"fadd", "D, a, b", Float | MayExit, 0},
	FloatSub:      {"fsub", "D, a, b", Float | MayExit, 0},
	FloatMul:      {"fmul", "D, a, b", Float | MayExit, 0},
	FloatDiv:      {"fdiv", "D, a, b", Float | MayExit, 0},
	FloatConvert:  {"fconvert", "D, a, b", Float | MayExit, 0},
	FloatFromInt:  {"ffromint", "D, a", Float | MayExit, 0},
	FloatToInt:    {"ftoint", "D, a, b", Float | MayExit, AllFlags},
	FloatCompare:  {"fcompare", "D, a, b", Float | MayExit, AllFlags},
	Load:          {"load", "D, @", Memory | MayExit, 0},
	LoadSigned:    {"loadsigned", "D, @", Memory | MayExit, 0},
	LoadModify:    {"loadmodify", "D, @", Memory | MayExit, 0},
	Store:         {"store", "@, a", Memory | MayExit, 0},
	ProbeRead:     {"proberead", "@, a", Memory | MayExit | Probe, 0},
	ProbeWrite:    {"probewrite", "@, a", Memory | MayExit | Probe, 0},
	Branch:        {"branch", "T", Conditional | MayExit, 0},
	BranchCompare: {"branchcompare", "a, X, T", Conditional | MayExit, 0},
	BranchBits:    {"branchbits", "M, T", Conditional | MayExit, 0},
	Guard:         {"guard", "M, T", Control | MayExit, 0},
	Poll:          {"poll", "b", Control | MayExit, 0},
	Jump:          {"jump", "b", Control | MayExit | endsBlock, 0},
	Dispatch:      {"dispatch", "b", Control | MayExit | endsBlock, 0},
	Leave:         {"leave", "b", Control | MayExit | endsBlock, 0},
	Fault:         {"fault", "T", Control | MayExit | endsBlock, 0},
	Trap:          {"trap", "T", Control | MayExit | endsBlock, 0},
	Routine:       {"routine", "O", Control | MayExit, 0},
	Return:        {"return", "T", Control | MayExit, 0},
	TrapOnV:       {"traponv", "", Control | MayExit, 0},
	Break:         {"break", "", Control | MayExit, 0},
	Observe:       {"observe", "", Control | MayExit, 0},
	Enter:         {"enter", "", Control, 0},
	Issue:         {"issue", "", Timing | MayExit, 0},
	ObserveRef:    {"observeref", "@, a", Timing, 0},
	Charge:        {"charge", "a", Timing, 0},
}
