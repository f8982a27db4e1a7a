// Values that JSON can carry, and that git, a process, SQL or a sum may not take.
import fc from "fast-check";

const CHARACTERS = [..."\0\u0001\u001b\u007f\u0085\n\r\t \"'\\%#@u0aé語😀\u202e\uffff", "\ud800", "\udc00"];

/** Of at most `maxLength` characters, each of which may take two code units. */
export const awkwardText = (maxLength) => fc.string({ unit: fc.constantFrom(...CHARACTERS), minLength: 1, maxLength });

export const awkwardNumber = fc.oneof(
  fc.constantFrom(0, -1, 0.5, 1e9, 1e12, 1e12 + 1, Number.MAX_SAFE_INTEGER, 2 ** 63, Number.MAX_VALUE),
  fc.nat(),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
);

export const awkwardFigures = fc.record({
  steps: awkwardNumber,
  tool_calls: awkwardNumber,
  execution_time_ms: awkwardNumber,
  cost_usd: awkwardNumber,
  usage: fc.record({
    input_tokens: awkwardNumber,
    output_tokens: awkwardNumber,
    cache_read_input_tokens: awkwardNumber,
    cache_creation_input_tokens: awkwardNumber,
  }),
});
