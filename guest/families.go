package guest

// A recogniser is a row of the table of families.
type recogniser struct {
	// identify returns the family of the system on a disk, if it is one of this row's.
	identify func(*bootDisk) (Family, bool)
	// plan says how to start it. The caller fills in the family and the unit,
	// and drops the answers to prompts if the operator wants to be asked.
	plan func(*bootDisk, Options) (*plan, error)
}

// families is asked in order. Systems that share a file system are told apart
// by their files, so a row comes before those of the systems that it grew from.
var families = []recogniser{
	{identifyVMS, planVMS},
	{identifyUltrix, planUltrix},
	{identifyNetBSD, planNetBSD},
	{identifyV8, planV8},
	{identifySystemIII, (*bootDisk).planWithoutLoader},
	{identify32V, plan32V},
	{identifyBSD, planBSD},
}

// kernelNames are the files that may hold the kernel that a disk boots by default.
var kernelNames = append([]string{"vmunix", "unix", "unixhpht"}, netBSDKernels...)
