use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tantivy::collector::{DocSetCollector, TopDocs};
use tantivy::query::{Bm25StatisticsProvider, BooleanQuery, BoostQuery, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::{DocAddress, Searcher, SegmentReader, TantivyDocument, TantivyError, Term};

use super::{Entry, Index, label_term, words};
use crate::{Error, blocking, lock};

const MOST_QUERY_BYTES: usize = 4_000;
const MOST_TERMS: usize = 64;
const MOST_HITS: usize = 1_000;
/// How many of each ranking's best are blended.
const CANDIDATES: usize = 100;
/// In a blend, BM25 adds up to this much to the cosine, and half of it at a score of `HALF_SCORE`.
const WEIGHT_OF_WORDS: f32 = 0.3;
const HALF_SCORE: f32 = 10.0;
/// An entry that shares no word with the query is no hit below this cosine.
const LEAST_NEARNESS: f32 = 0.1;

/// What to look for. Any string converts into one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    query: String,
    limit: usize,
    labels: Vec<String>,
}

impl Search {
    /// The query is plain words, with no operators. Its first 4,000 bytes and 64 different words count.
    pub fn new(query: impl Into<String>) -> Self {
        let mut query = query.into();
        query.truncate(query.floor_char_boundary(MOST_QUERY_BYTES));
        Self {
            query,
            limit: 10,
            labels: Vec::new(),
        }
    }

    /// Gives this many hits at most. The default is 10, and the most is 1,000.
    pub fn with_limit(self, limit: usize) -> Self {
        Self {
            limit: limit.min(MOST_HITS),
            ..self
        }
    }

    /// Finds only entries with this label, and any others given.
    pub fn with_label(mut self, key: &str, value: &str) -> Self {
        self.labels.push(label_term(key, value));
        self
    }
}

impl<T: Into<String>> From<T> for Search {
    fn from(query: T) -> Self {
        Self::new(query)
    }
}

/// An entry that was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    source: String,
    entry: Entry,
    score: f32,
}

impl Hit {
    /// The source that it was added under.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The entry.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Higher is better, among the hits of one search.
    pub fn score(&self) -> f32 {
        self.score
    }
}

impl Index {
    /// The best entries, best first.
    ///
    /// # Errors
    ///
    /// The index cannot be read, or its embedder fails.
    pub async fn search(&self, search: impl Into<Search>) -> Result<Vec<Hit>, Error> {
        self.search_beside(None, search.into()).await
    }

    /// Ranks the entries of both as if they were in one index.
    pub(crate) async fn search_beside(
        &self,
        other: Option<&Self>,
        search: Search,
    ) -> Result<Vec<Hit>, Error> {
        if search.limit == 0 || search.query.trim().is_empty() {
            return Ok(Vec::new());
        }
        let vector = self
            .0
            .ranking
            .vectors(std::slice::from_ref(&search.query))
            .await?
            .pop();
        let indexes: Vec<_> = [self].into_iter().chain(other).cloned().collect();
        blocking(move || {
            let together = CombinedStatistics(
                indexes
                    .iter()
                    .map(|index| index.0.reader.searcher())
                    .collect(),
            );
            let mut hits = Vec::new();
            for (index, searcher) in indexes.iter().zip(&together.0) {
                hits.extend(
                    index
                        .hits(searcher, &together, &search, vector.as_deref())
                        .map_err(Error::of_index)?,
                );
            }
            hits.sort_by(|a, b| b.score.total_cmp(&a.score));
            hits.truncate(search.limit);
            Ok(hits)
        })
        .await
    }

    fn hits(
        &self,
        searcher: &Searcher,
        together: &CombinedStatistics,
        search: &Search,
        vector: Option<&[f32]>,
    ) -> tantivy::Result<Vec<Hit>> {
        let fields = self.0.fields;
        let term = |field, text: &str| {
            Box::new(TermQuery::new(
                Term::from_field_text(field, text),
                IndexRecordOption::WithFreqs,
            )) as Box<dyn Query>
        };
        let filter = (!search.labels.is_empty()).then(|| {
            BooleanQuery::intersection(
                search
                    .labels
                    .iter()
                    .map(|label| term(fields.labels, label))
                    .collect(),
            )
        });
        let mut query = BooleanQuery::union(
            self.terms(&search.query)?
                .iter()
                .map(|word| term(fields.words, word))
                .collect(),
        );
        if let Some(filter) = &filter {
            query = BooleanQuery::intersection(vec![
                Box::new(query),
                Box::new(BoostQuery::new(Box::new(filter.clone()), 0.0)),
            ]);
        }
        let wanted = if vector.is_some() {
            search.limit.max(CANDIDATES)
        } else {
            search.limit
        };
        let mut scored = searcher.search_with_statistics_provider(
            &query,
            &TopDocs::with_limit(wanted).order_by_score(),
            together,
        )?;
        if let Some(vector) = vector {
            let by_words: BTreeMap<_, _> = scored
                .iter()
                .map(|&(score, address)| (address, score / (score + HALF_SCORE)))
                .collect();
            let allowed = filter
                .map(|filter| searcher.search(&filter, &DocSetCollector))
                .transpose()?;
            scored = self.nearness(searcher, vector)?;
            scored.retain_mut(|(score, address)| {
                let by_words = by_words.get(address);
                *score += WEIGHT_OF_WORDS * by_words.unwrap_or(&0.0);
                by_words.is_some()
                    || (*score >= LEAST_NEARNESS
                        && allowed
                            .as_ref()
                            .is_none_or(|allowed| allowed.contains(address)))
            });
            scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        }
        let hit = |(score, address)| {
            let document: TantivyDocument = searcher.doc(address)?;
            let text = |field| {
                document
                    .get_first(field)
                    .and_then(|value| value.as_str())
                    .unwrap_or_default()
            };
            Ok(Hit {
                source: text(fields.source).to_owned(),
                entry: serde_json::from_str(text(fields.entry))?,
                score,
            })
        };
        scored.into_iter().take(search.limit).map(hit).collect()
    }

    fn terms(&self, query: &str) -> tantivy::Result<BTreeSet<String>> {
        let mut analyser = self.0.index.tokenizer_for_field(self.0.fields.words)?;
        let mut terms = BTreeSet::new();
        analyser
            .token_stream(&words::spaced(query))
            .process(&mut |token| {
                terms.extend((terms.len() < MOST_TERMS).then(|| token.text.clone()))
            });
        Ok(terms)
    }

    /// The cosine of every entry.
    fn nearness(
        &self,
        searcher: &Searcher,
        query: &[f32],
    ) -> tantivy::Result<Vec<(f32, DocAddress)>> {
        let segments = searcher.segment_readers();
        let mut scored = Vec::new();
        lock(&self.0.vectors)
            .retain(|id, _| segments.iter().any(|segment| segment.segment_id() == *id));
        for (ordinal, segment) in (0..).zip(segments) {
            let vectors = self.vectors_of(segment)?;
            if vectors.len() != query.len() * segment.max_doc() as usize {
                return Err(TantivyError::InvalidArgument(
                    "the embedder's vectors have changed in length; index again".to_owned(),
                ));
            }
            let cosine = |doc| dot(query, &vectors[doc as usize * query.len()..][..query.len()]);
            scored.extend(
                segment
                    .doc_ids_alive()
                    .map(|doc| (cosine(doc), DocAddress::new(ordinal, doc))),
            );
        }
        Ok(scored)
    }

    fn vectors_of(&self, segment: &SegmentReader) -> tantivy::Result<Arc<Vec<f32>>> {
        let mut known = lock(&self.0.vectors);
        if let Some(vectors) = known.get(&segment.segment_id()) {
            return Ok(vectors.clone());
        }
        let mut vectors = Vec::new();
        for document in segment.get_store_reader(1)?.iter::<TantivyDocument>(None) {
            let document = document?;
            let bytes = document
                .get_first(self.0.fields.vector)
                .and_then(|value| value.as_bytes())
                .unwrap_or_default();
            vectors.extend(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes));
        }
        vectors.shrink_to_fit();
        Ok(known
            .entry(segment.segment_id())
            .or_insert(Arc::new(vectors))
            .clone())
    }
}

/// In eight lanes, because the compiler may not reorder one sum of floats.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (a, a_rest) = a.as_chunks::<8>();
    let (b, b_rest) = b.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        lanes = std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
    }
    lanes
        .into_iter()
        .chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b))
        .sum()
}

/// BM25's counts over several indexes, without which their scores could not be compared.
struct CombinedStatistics(Vec<Searcher>);

impl Bm25StatisticsProvider for CombinedStatistics {
    fn total_num_tokens(&self, field: Field) -> tantivy::Result<u64> {
        self.0
            .iter()
            .map(|searcher| searcher.total_num_tokens(field))
            .sum()
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        self.0.iter().map(Searcher::total_num_docs).sum()
    }

    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        self.0.iter().map(|searcher| searcher.doc_freq(term)).sum()
    }
}
