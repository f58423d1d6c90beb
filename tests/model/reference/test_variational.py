import itertools

import numpy as np
import pytest
from scipy.special import digamma, gammaln, logsumexp

from crowdtally.model.reference.variational import UNKNOWN, Votes, fit
from crowdtally.model.reference.weights import DirichletWeights, GammaPrior, StickWeights


def simulated_votes(seed, items=80, annotators=7, labels=3, skill=0.75):
    generator = np.random.default_rng(seed)
    truth = generator.integers(labels, size=items)
    item, annotator = np.divmod(np.arange(items * annotators), annotators)
    said = np.where(generator.random(len(item)) < skill, truth[item], generator.integers(labels, size=len(item)))
    return Votes(item, annotator, said), truth


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("trained", [0, 10])
@pytest.mark.parametrize("beta", [None, 0.5, 10, 1000])
def test_the_bound_never_falls(beta, trained, seed):
    votes, truth = simulated_votes(seed, skill=0.5)
    weights = DirichletWeights(4) if beta is None else StickWeights(8, beta)
    training = np.where(np.arange(len(truth)) < trained, truth, UNKNOWN)
    bounds = fit(votes, weights, training=training, seed=seed, tolerance=1e-10).bounds
    assert bounds[-1] > bounds[0]
    assert np.diff(bounds).min() > -1e-8


def test_the_bound_lies_just_below_the_evidence_summed_over_every_assignment():
    votes, _ = simulated_votes(1, items=8, annotators=6, labels=2, skill=0.95)
    beta, terms = 2.0, []
    for classes in itertools.product(range(2), repeat=8):
        counts = np.zeros((6, 2, 2))
        np.add.at(counts, (votes.annotators, np.array(classes)[votes.items], votes.labels), 1)
        first, second = np.bincount(classes, minlength=2)
        sticks = np.log(beta) + gammaln(1 + first) + gammaln(beta + second) - gammaln(1 + beta + 8)
        terms.append(sticks + gammaln(1 + counts).sum() - gammaln(2 + counts.sum(axis=2)).sum())
    bound = max(fit(votes, StickWeights(2, beta), seed=seed).bounds[-1] for seed in range(20))
    assert max(terms) - 1e-6 <= bound <= logsumexp(terms)


def test_a_fit_is_a_fixed_point_of_the_dense_equations():
    votes, _ = simulated_votes(2)
    posterior = fit(votes, StickWeights(5, 3.0), tolerance=0, iterations=400).posterior
    alpha = np.ones((7, 3, 5))
    np.add.at(alpha, (votes.annotators, votes.labels), posterior[votes.items])
    log_confusions = digamma(alpha) - digamma(alpha.sum(axis=1, keepdims=True))
    sizes, scores, before = posterior.sum(axis=0), np.zeros_like(posterior), 0.0
    for stick in range(4):
        taken, left = 1 + sizes[stick], 3.0 + sizes[stick + 1 :].sum()
        scores[:, stick] = before + digamma(taken) - digamma(taken + left)
        before += digamma(left) - digamma(taken + left)
    scores[:, 4] = before
    np.add.at(scores, votes.items, log_confusions[votes.annotators, votes.labels])
    assert np.allclose(np.exp(scores - logsumexp(scores, axis=1, keepdims=True)), posterior, atol=1e-5)


def test_the_free_energy_stops_the_iterations():
    votes, _ = simulated_votes(3)
    loose, tight = (fit(votes, StickWeights(6, 1.0), tolerance=tolerance).bounds for tolerance in (1e-2, 1e-9))
    assert len(loose) < len(tight) < 500
    assert abs(tight[-1] - tight[-2]) <= 1e-9 * abs(tight[-1])


@pytest.mark.parametrize("prior", [GammaPrior(), GammaPrior(1, 1), GammaPrior(0.5, 3)])
def test_the_laplace_mode_is_the_mode_of_the_conjugate_gamma(prior):
    log_remainders = -np.random.default_rng(0).exponential(size=9)
    shape, rate = prior.shape + 9, prior.rate - log_remainders.sum()
    mode, variance = prior.laplace(log_remainders)
    assert mode == pytest.approx((shape - 1) / rate)
    assert variance == pytest.approx((shape - 1) / rate**2)


def test_beta_is_learned_from_how_many_classes_there_are():
    few, many = (StickWeights(30, 5.0, GammaPrior(1, 0.1)) for _ in range(2))
    for _ in range(200):
        few.update(np.array([300.0] * 2 + [0.0] * 28))
        many.update(np.array([30.0] * 20 + [0.0] * 10))
    assert few.beta < 1 < 3 < many.beta


def test_a_class_missing_from_training_is_found():
    votes, truth = simulated_votes(4, items=150, skill=0.9)
    training = np.where((np.arange(150) < 30) & (truth < 2), truth, UNKNOWN)
    classes = fit(votes, StickWeights(10, 10.0), training=training).posterior.argmax(axis=1)
    assert (classes[truth < 2] == truth[truth < 2]).mean() > 0.95
    assert (classes[truth == 2] >= 2).mean() > 0.95
