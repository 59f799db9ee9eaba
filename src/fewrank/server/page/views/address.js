// The search view's address.

// The address with these names set, or left out where they are empty.
// Any change but of the page goes to the first.
export function link(address, changes) {
  const next = new URLSearchParams(address);
  for (const name of ["doc", ...("doc" in changes ? [] : ["page"]), ...Object.keys(changes)])
    next.delete(name);
  for (const [name, values] of Object.entries(changes)) {
    for (const value of [values].flat().filter(Boolean)) next.append(name, value);
  }
  return `#search?${next}`;
}
