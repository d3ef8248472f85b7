package workspace

// unattended starts a script under which a test runner runs once and ends. Without CI, those of
// Create React App and of older Vitest wait for files to change, even with no terminal.
const unattended = `export CI="${CI:-true}"; `
