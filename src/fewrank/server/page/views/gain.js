// A release's gain in nDCG@10 over the untuned search, in plain words.

const points = (share) => (100 * Math.abs(share)).toFixed(1);

export function gain({
  metrics: { ndcg_at_10: score, gain_mean: mean, gain_low: low, gain_high: high },
}) {
  if (score === undefined)
    return "It has not been measured, since it was made without graded test queries.";
  const scored = `On test queries it scores ${points(score)} out of 100`;
  if (mean === undefined) return `${scored}.`;
  if (points(mean) === "0.0") return `${scored}, the same as the best untuned search.`;
  const certainty =
    low > 0 || high < 0
      ? "That is too much to be chance."
      : "That could be chance, and more graded queries will tell.";
  return `${scored}, which is ${points(mean)} points ${mean > 0 ? "better" : "worse"} than the best untuned search. ${certainty}`;
}
