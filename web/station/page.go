// Package station is the machine behind the web page: its loop, its terminals, its media and
// how they are kept. It reaches the browser only through Page and Store, so it also runs, and is
// tested, as ordinary Go. The types in this file and in panel.go are mirrored by src/protocol.ts.
package station

import (
	"io"

	"github.com/vax11/vax11/machine"
)

// Page is the visitor's side of a Station. Its methods may block.
type Page interface {
	Post(Event)
	// Yield lets requests in while the machine is busy. A browser delivers none until it has been called.
	Yield()
	// Seed returns what Prepare made: the system that a new visitor gets.
	Seed() ([]byte, error)
	// File returns the contents of a file that the visitor has dropped.
	File(id int) io.ReaderAt
	// Download returns a file that the visitor is given when it is closed.
	Download(name string, compress bool) io.WriteCloser
}

// Store keeps records from one visit to the next.
type Store interface {
	// Get returns a record, or nil if there is none.
	Get(key string) ([]byte, error)
	// Commit removes the records whose keys begin with any of drop, and then adds put. It does all or nothing.
	Commit(drop []string, put map[string][]byte) error
}

// Action is what a Request asks for.
type Action string

// The actions, and the fields of a Request that each uses.
const (
	Type     Action = "type"     // Terminal, Text
	Shown    Action = "shown"    // Number: characters of output that have been drawn
	Width    Action = "width"    // Number: the console's columns
	Watch    Action = "watch"    // Number: 1 if the panel can be seen, or else 0
	Halt     Action = "halt"     //
	Step     Action = "step"     //
	Continue Action = "continue" //
	SetMode  Action = "mode"     // Mode
	SetCache Action = "cache"    // Number: bytes
	Examine  Action = "examine"  // File
	Boot     Action = "boot"     // File or Medium, DriveType, Number: bytes of memory, or 0 for what suits it
	Mount    Action = "mount"    // File or Medium, DriveType
	Send     Action = "send"     // File
	Eject    Action = "eject"    // Medium
	Discard  Action = "discard"  // Medium
	Download Action = "download" // Medium
	Save     Action = "save"     //
	Afresh   Action = "afresh"   //
)

// Request is a message from the page.
type Request struct {
	Action    Action       `json:"action"`
	Terminal  int          `json:"terminal"` // 0 is the console, and 1 the first line
	Text      string       `json:"text"`
	Number    int          `json:"number"`
	Mode      machine.Mode `json:"mode"`
	File      *File        `json:"file"`
	Medium    int          `json:"medium"`
	DriveType string       `json:"driveType"`
}

// File is one that the visitor has dropped.
type File struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// Event is a message to the page. Any of its fields may be set.
type Event struct {
	// Started says that there is a new machine, whose terminals are blank.
	Started *Started `json:"started,omitempty"`
	Output  []Output `json:"output,omitempty"`
	Panel   *Panel   `json:"panel,omitempty"`
	Notice  *Notice  `json:"notice,omitempty"`
	Offer   *Offer   `json:"offer,omitempty"`
	Keeping *Keeping `json:"keeping,omitempty"`
}

// Started describes a new machine.
type Started struct {
	System    string   `json:"system"` // the site's own system, or "" for the visitor's
	Terminals []string `json:"terminals"`
	// Screens is what each terminal showed when the machine was saved.
	Screens []string `json:"screens"`
}

// Output is what has been printed on a terminal.
type Output struct {
	Terminal int    `json:"terminal"`
	Text     string `json:"text"`
}

// Tone is the kind of a Notice.
type Tone string

// The tones.
const (
	Working Tone = "working"
	Done    Tone = "done"
	Failed  Tone = "failed"
)

// Notice is a sentence for the visitor.
type Notice struct {
	Tone Tone   `json:"tone"`
	Text string `json:"text"`
}

// Offer answers Examine.
type Offer struct {
	File       File     `json:"file"`
	Kind       string   `json:"kind"` // such as "disk image", or "" if it does not seem to be an image
	Suggested  Action   `json:"suggested"`
	DriveTypes []string `json:"driveTypes"`
}

// Keeping says whether the visitor's work is in the Store.
type Keeping struct {
	Unsaved bool   `json:"unsaved"`
	Error   string `json:"error"` // why the last save failed
}
