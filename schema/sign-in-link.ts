// The link that signs in to the dashboard. Its token is in the fragment, which never reaches a server or its logs.
const PREFIX = "#token=";

export function signInLink(serverUrl: string, token: string): string {
  return `${serverUrl}/${PREFIX}${encodeURIComponent(token)}`;
}

/** A link may be put together by hand, so a `+` or an `&` is part of the token, and so is a `%` that escapes nothing. */
export function tokenInFragment(fragment: string): string | null {
  if (!fragment.startsWith(PREFIX)) return null;
  return fragment.slice(PREFIX.length).replace(/%[2-7][\da-f]/gi, decodeURIComponent);
}
