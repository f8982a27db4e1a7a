import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { markdownLine, plainLine, quoted } from "../../worker/forge/report/inert-text.ts";

const markdown = new MarkdownIt({ html: true });

const PIECES = [
  ...["@team/all", "&#64;ana", "&commat;ana", "\\@", "ana", "Fixes #1", "closes: o/r#2", "fix GH\\-3", "#", "4"],
  ...["resolves https://github.com/o/r/issues/5", "![x](http://h/i)", "!", "[x]", "[x]: http://h/i", "<img src=x>"],
  ...["<", "<!-- swarmdex:v1 n -->", "<!--", "```", "````", "~~~", "`", "mermaid", "\\", "|", "| - |", "/approve"],
  ...["Fixes !6", "reopens #7", "closes https://h/o/r/pulls/8"],
  ...["\n", "\n", "\n\n", "\r", " ", "    ", "\t", "- ", "> ", "**"],
];
const hostile = fc.array(fc.constantFrom(...PIECES), { maxLength: 30, size: "max" }).map((pieces) => pieces.join(""));

test("no text can mention, close, load an image, hold HTML or reach past its place", () => {
  const property = fc.property(hostile, fc.integer({ min: 20, max: 400 }), (text, maxBytes) => {
    const source = `### ${markdownLine(text, maxBytes)}\n\n${quoted(text, maxBytes)}\n\nThe end`;
    const html = markdown.render(source);
    const prose = html.replace(/<pre><code[^>]*>[^<]*<\/code><\/pre>/g, "");
    expect(prose).not.toMatch(/@\w|[#!]\d|GH-\d|\/(?:issues|pulls)\/\d|<img|<!--/);
    expect(html).not.toContain('class="language-mermaid"');
    expect(html).toMatch(/<\/blockquote>\n<p>The end<\/p>\n$/);
    for (const raw of [source, plainLine(text, maxBytes)])
      expect(raw).not.toMatch(
        /<!-- swarmdex|\b(?:fix|fixes|closes|resolves|reopens):? \S*(?:[#!]|issues\/|pulls\/)\d|^[> ]*\/approve$/im,
      );
  });
  fc.assert(property, { seed: 5, numRuns: 3000 });
});

test("Markdown still renders, and code can be copied as it was written", () => {
  const code = '@cached\nconst a: Array<T> = ["#123456", !![1]];\n';
  const tokens = markdown.parse(quoted(`**Bold**\n\`\`\`ts\n${code}\`\`\`\n- item`, 1000), {});
  expect(tokens.find(({ type }) => type === "fence")).toMatchObject({ info: "ts", content: code });
  expect(markdown.renderer.render(tokens, {}, {})).toMatch(/<strong>Bold<\/strong>.*<li>item<\/li>/s);
});

test("code in a list or a quotation can be copied too, and the text after it stays prose", () => {
  for (const text of ["1. Run:\n   ```sh\n   echo @a\n   ```\n@b", "> ```sh\n> echo @a\n\n@b"]) {
    const source = quoted(text, 1000);
    const fences = markdown.parse(source, {}).filter(({ type }) => type === "fence");
    expect(fences).toMatchObject([{ info: "sh", content: "echo @a\n" }]);
    expect(source).toContain("@\u200bb");
  }
});
